#include "project/variables.h"

#include <algorithm>

namespace cukiln::project {
namespace {

constexpr std::string_view kNameCharacters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";

bool is_machine_variable(std::string_view name) {
  static const std::set<std::string_view> kNames = {
      "CI",        "COLUMNS",  "DISPLAY", "HOME", "HOSTNAME", "LANG", "LOGNAME",
      "MAKELEVEL", "MAX_JOBS", "OLDPWD",  "OS",   "PATH",     "PWD",  "SHELL",
      "SHLVL",     "TEMP",     "TERM",    "TMP",  "TMPDIR",   "USER", "VERBOSE"};
  return kNames.contains(name) ||
         starts_with_any(name, {"CUKILN_", "GITHUB_", "RUNNER_", "CI_", "BUILDKITE_", "SLURM_",
                                "SSH_", "XDG_", "LC_"}) ||
         std::ranges::any_of(std::array{"TOKEN", "SECRET", "PASSWORD", "_KEY"},
                             [&](const char* word) { return name.contains(word); });
}

bool is_cmake_file(std::string_view path) {
  return path.ends_with("CMakeLists.txt") || path.ends_with(".cmake") ||
         path.ends_with("Presets.json");
}

}  // namespace

const Strings& get_toolchain_variables() {
  static const Strings kNames = {"AR",
                                 "CARGO_BUILD_RUSTFLAGS",
                                 "CARGO_BUILD_TARGET",
                                 "CARGO_ENCODED_RUSTFLAGS",
                                 "CC",
                                 "CFLAGS",
                                 "CL",
                                 "CMAKE_ARGS",
                                 "CMAKE_BUILD_TYPE",
                                 "CMAKE_GENERATOR",
                                 "CMAKE_INCLUDE_PATH",
                                 "CMAKE_LIBRARY_PATH",
                                 "CMAKE_PREFIX_PATH",
                                 "CMAKE_TOOLCHAIN_FILE",
                                 "CPATH",
                                 "CPLUS_INCLUDE_PATH",
                                 "CPPFLAGS",
                                 "CUDAARCHS",
                                 "CUDACXX",
                                 "CUDAFLAGS",
                                 "CUDAHOSTCXX",
                                 "CUDA_HOME",
                                 "CUDA_PATH",
                                 "CXX",
                                 "CXXFLAGS",
                                 "C_INCLUDE_PATH",
                                 "FC",
                                 "FFLAGS",
                                 "LDFLAGS",
                                 "LDLIBS",
                                 "LIBRARY_PATH",
                                 "NVCCFLAGS",
                                 "NVCC_APPEND_FLAGS",
                                 "NVCC_CCBIN",
                                 "NVCC_PREPEND_FLAGS",
                                 "PKG_CONFIG_PATH",
                                 "RUSTC",
                                 "RUSTFLAGS",
                                 "RUSTUP_TOOLCHAIN",
                                 "SKBUILD_CMAKE_ARGS",
                                 "SKBUILD_CMAKE_DEFINE",
                                 "TORCH_CUDA_ARCH_LIST",
                                 "_CL_"};
  return kNames;
}

bool is_build_file(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return starts_with_any(name, {"Makefile", "makefile", "GNUmakefile"}) || name.ends_with(".mk") ||
         name == "setup.py" || name == "build.rs" || is_cmake_file(name);
}

void find_variable_references(std::string_view path, std::string_view text,
                              std::set<std::string>& names) {
  const bool is_cmake = is_cmake_file(path);
  const bool is_program = path.ends_with(".py") || path.ends_with(".rs");
  for (const std::string_view line : lines(text)) {
    if ((is_cmake || is_program) && !line.contains("ENV") && !line.contains("env")) continue;
    for (std::size_t start = 0;
         (start = line.find_first_of(kNameCharacters, start)) != std::string_view::npos;) {
      const std::size_t end = std::min(line.find_first_not_of(kNameCharacters, start), line.size());
      const std::string_view before = line.substr(0, start);
      const std::string_view name = line.substr(start, end - start);
      const auto follows = [&](std::initializer_list<std::string_view> prefixes) {
        return std::ranges::any_of(
            prefixes, [&](std::string_view prefix) { return before.ends_with(prefix); });
      };
      const bool is_reference = is_cmake ? follows({"ENV{", "env{", "ENV "})
                                : is_program
                                    ? follows({"\"", "'"})
                                    : follows({"$", "$(", "${", "ifdef ", "ifndef ", "env:"});
      if (is_reference && name.size() > 1 && !is_machine_variable(name)) names.emplace(name);
      start = end;
    }
  }
}

}  // namespace cukiln::project
