cmake_minimum_required(VERSION 4.4)
project(cukiln VERSION 0.1.0 LANGUAGES CXX)

# The cross compilers trail the native one; see tools/targets.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16 AND NOT CMAKE_CROSSCOMPILING)
  message(FATAL_ERROR "cukiln needs GCC 16, not ${CMAKE_CXX_COMPILER_VERSION}. ./dev build installs it.")
endif()

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Werror;-Wno-missing-field-initializers>")

include(cmake/platform.cmake)
include(cmake/libraries.cmake)
include(cmake/sanitizers.cmake)
include(cmake/batches.cmake)

set(common_headers <algorithm> <chrono> <filesystem> <format> <functional> <map> <mutex> <optional>
    <ranges> <set> <span> <string> <thread> <vector>
    ${PROJECT_SOURCE_DIR}/src/base/json_library.h)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER sources EXCLUDE REGEX "/src/[^/]+/${other_system}/[^/]+$")
list(FILTER sources EXCLUDE REGEX "/src/(main\\.cpp|injection/.*)$")
add_library(cukiln_core STATIC ${sources})
target_include_directories(cukiln_core PUBLIC src)
target_compile_definitions(cukiln_core PRIVATE CUKILN_VERSION="${PROJECT_VERSION}")
target_link_libraries(cukiln_core PUBLIC cukiln_libraries)
target_precompile_headers(cukiln_core PRIVATE ${common_headers})
option(CUKILN_BATCHES "Compile in batches: quicker from nothing, slower after an edit" OFF)
if(CUKILN_BATCHES)
  compile_in_batches(cukiln_core)
endif()

add_executable(cukiln src/main.cpp)
target_link_libraries(cukiln PRIVATE cukiln_core standalone $<$<CONFIG:Release>:-s>)
if(NOT WIN32)
  # Not position-independent: the launcher starts once per compile, and relocating costs it time.
  target_link_options(cukiln PRIVATE -no-pie)
  remove_rpath(cukiln)
endif()

include(cmake/embed.cmake)
include(cmake/injection.cmake)
include(cmake/install.cmake)

option(BUILD_TESTING "Build cukiln's tests" ON)
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
