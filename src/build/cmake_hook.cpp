#include "build/cmake_hook.h"

namespace cukiln::build {
namespace {

constexpr std::string_view kScript = R"cmake(# Written by cukiln.
include_guard(GLOBAL)
if(CMAKE_VERSION VERSION_LESS 3.20)
  return()
endif()
cmake_policy(PUSH)
cmake_policy(VERSION 3.20...3.31)

# Reading these keeps CMake from calling them unused.
set(cukiln_unused "${CMAKE_CUDA_COMPILER}${CUDAToolkit_ROOT}${CUDA_TOOLKIT_ROOT_DIR}")

# From the environment, a launcher would also get CMake's test compiles, which never repeat.
foreach(cukiln_language C CXX CUDA)
  set(cukiln_name CMAKE_${cukiln_language}_COMPILER_LAUNCHER)
  if(DEFINED ENV{${cukiln_name}})
    set(${cukiln_name} "$ENV{${cukiln_name}}" CACHE STRING "The compiler cache")
    unset(ENV{${cukiln_name}})
  endif()
endforeach()

# Many projects set CMAKE_CUDA_ARCHITECTURES whatever the command line says. Such a list gives way
# to the one asked for, except that its oldest arch is taken as what the code needs. A list with an
# arch such as 90a was chosen with care, and stays.
function(cukiln_choose_archs result)
  set(own "${CMAKE_CUDA_ARCHITECTURES}")
  set(asked "$CACHE{CMAKE_CUDA_ARCHITECTURES}")
  set(${result} "" PARENT_SCOPE)
  if(NOT own OR own STREQUAL asked OR own MATCHES "[0-9][af]")
    return()
  endif()
  string(REGEX MATCHALL "[0-9]+" numbers "${own}")
  list(SORT numbers COMPARE NATURAL)
  list(POP_FRONT numbers oldest)
  set(chosen "")
  foreach(arch IN LISTS asked)
    string(REGEX MATCH "^[0-9]+" number "${arch}")
    if(NOT number LESS oldest)
      list(APPEND chosen "${arch}")
    endif()
  endforeach()
  if(NOT chosen STREQUAL "" AND NOT chosen STREQUAL own)
    file(WRITE "${CMAKE_BINARY_DIR}/CMakeFiles/cukiln-archs" "${own}")
    set(${result} "${chosen}" PARENT_SCOPE)
  endif()
endfunction()

macro(cukiln_keep_archs variable access)
  if("${access}" STREQUAL "MODIFIED_ACCESS")
    cukiln_choose_archs(cukiln_archs)
    if(cukiln_archs)
      set(CMAKE_CUDA_ARCHITECTURES "${cukiln_archs}")
    endif()
  endif()
endmacro()

# CMake gets to know nvcc by building two programs with it, past any launcher, in every new tree.
# What it learns is one file and a few cache entries, which are kept for the next tree that asks
# the same question. This runs just before CMake looks for such a file, whatever the language, so
# the answer to an earlier question is taken back.
function(cukiln_recall_compiler)
  set(facts "${CMAKE_BINARY_DIR}/CMakeFiles/${CMAKE_VERSION}/CMakeCUDACompiler.cmake")
  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  if("CUDA" IN_LIST languages)
    return()
  endif()
  if(EXISTS "${facts}.recalled")
    file(REMOVE "${facts}" "${facts}.recalled")
  endif()
  set_property(GLOBAL PROPERTY cukiln_memo "")
  # Other lists, such as `native`, depend on this machine's GPU.
  if(EXISTS "${facts}" OR CMAKE_TOOLCHAIN_FILE
     OR CMAKE_CROSSCOMPILING OR NOT "$CACHE{CMAKE_CUDA_ARCHITECTURES}" MATCHES "^[0-9]")
    return()
  endif()
  set(question "")
  get_cmake_property(names VARIABLES)
  list(FILTER names INCLUDE REGEX
       "^CMAKE_(CUDA_|EXE_LINKER_FLAGS|SYSROOT|TRY_COMPILE|LINKER_TYPE|(VERSION|GENERATOR|C_COMPILER|CXX_COMPILER)$)")
  foreach(name IN LISTS names)
    string(APPEND question "${name}=${${name}}\n")
  endforeach()
  foreach(name CC CXX CUDAHOSTCXX CUDAFLAGS LDFLAGS NVCC_CCBIN NVCC_PREPEND_FLAGS NVCC_APPEND_FLAGS
               LIBRARY_PATH CPATH CPLUS_INCLUDE_PATH)
    string(APPEND question "$ENV{${name}}\n")
  endforeach()
  foreach(name gcc g++ ld ar ${CMAKE_CUDA_HOST_COMPILER} $ENV{CUDAHOSTCXX} ${CMAKE_CUDA_COMPILER})
    get_filename_component(program "${name}" PROGRAM)
    file(TIMESTAMP "${program}" time UTC)
    string(APPEND question "${program} ${time}\n")
  endforeach()
  string(SHA256 key "${question}")
  set(memo "$ENV{CUKILN_CMAKE_MEMOS}/${key}")
  if(EXISTS "${memo}")
    file(READ "${memo}" digest LIMIT 64)
    string(SUBSTRING "${digest}" 0 64 digest)
    file(READ "${memo}" text OFFSET 64)
    string(SHA256 found "${text}")
    if(found STREQUAL digest)
      file(TOUCH "${facts}.recalled")
      file(WRITE "${facts}" "${text}")
      return()
    endif()
  endif()
  set_property(GLOBAL PROPERTY cukiln_memo "${memo}")
endfunction()

function(cukiln_remember_compiler)
  set(facts "${CMAKE_BINARY_DIR}/CMakeFiles/${CMAKE_VERSION}/CMakeCUDACompiler.cmake")
  get_property(memo GLOBAL PROPERTY cukiln_memo)
  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  if("CUDA" IN_LIST languages)
    file(REMOVE "${facts}.recalled")
  endif()
  if(NOT memo OR NOT EXISTS "${facts}")
    return()
  endif()
  file(READ "${facts}" text)
  if(NOT text MATCHES "CMAKE_CUDA_COMPILER_ABI .ELF")
    return()
  endif()
  foreach(name AR RANLIB LINKER STRIP NM OBJCOPY OBJDUMP READELF ADDR2LINE EXECUTABLE_FORMAT)
    string(APPEND text "set(CMAKE_${name} [==[$CACHE{CMAKE_${name}}]==] CACHE FILEPATH \"\")\n")
  endforeach()
  string(RANDOM suffix)
  string(SHA256 digest "${text}")
  file(WRITE "${memo}.${suffix}" "${digest}${text}")
  file(RENAME "${memo}.${suffix}" "${memo}")
endfunction()

if(DEFINED ENV{CUKILN_CMAKE_MEMOS})
  variable_watch(CMAKE_SYSTEM_SPECIFIC_INITIALIZE_LOADED cukiln_recall_compiler)
  cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL cukiln_remember_compiler)
endif()

file(REMOVE "${CMAKE_BINARY_DIR}/CMakeFiles/cukiln-archs")
if(DEFINED ENV{CUDAARCHS} AND DEFINED CACHE{CMAKE_CUDA_ARCHITECTURES})
  cukiln_keep_archs(CMAKE_CUDA_ARCHITECTURES MODIFIED_ACCESS)
  variable_watch(CMAKE_CUDA_ARCHITECTURES cukiln_keep_archs)
endif()
cmake_policy(POP)
)cmake";

bool is_writable_directory(const fs::path& directory) {
  try {
    const TempDir probe(directory);
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace

Strings cmake_hook_arguments(Session& session) {
  const fs::path file = session.state("hook.cmake");
  update_file(file, kScript);
  Strings arguments = {"-DCMAKE_PROJECT_INCLUDE_BEFORE=" + file.string()};
  if (!session.toolkit) return arguments;
  const fs::path memos =
      platform::home() / "cmake" / sha256(session.toolkit->identity).substr(0, 16);
  session.env.erase("CUKILN_CMAKE_MEMOS");
  if (is_writable_directory(memos)) session.env["CUKILN_CMAKE_MEMOS"] = memos;
  // The job's `env` can override these variables.
  const std::string root = fs::path(session.variable("CUDAToolkit_ROOT"));
  arguments.append_range(Strings{"-DCMAKE_CUDA_COMPILER=" + session.variable("CUDACXX"),
                                 "-DCUDAToolkit_ROOT=" + root, "-DCUDA_TOOLKIT_ROOT_DIR=" + root});
  if (!session.job.archs.empty()) {
    arguments.push_back("-DCMAKE_CUDA_ARCHITECTURES=" + session.variable("CUDAARCHS"));
  }
  return arguments;
}

void prefer_ninja(Session& session) {
  if (kWindows && session.find("ninja")) session.env.try_emplace("CMAKE_GENERATOR", "Ninja");
}

Strings cmake_hook_notes(const fs::path& tree) {
  const auto replaced = read_if_present(tree / "CMakeFiles" / "cukiln-archs");
  if (!replaced) return {};
  return {
      fmt("`archs` took the place of the project's own CMAKE_CUDA_ARCHITECTURES ({})", *replaced)};
}

}  // namespace cukiln::build
