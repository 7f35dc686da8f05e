#include "test/symbol_versions.h"

#include <algorithm>
#include <set>

#include "bundle/linkage.h"
#include "platform/build_host.h"
#include "platform/c_library.h"

namespace cukiln::test {
namespace {

/// Returns {2, 3, 4} for "2.3.4", and nothing for other text.
std::optional<std::vector<int>> parse_version(std::string_view text) {
  std::vector<int> numbers;
  for (const std::string& field : split(text, '.')) {
    const auto number = parse_number<int>(field);
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  }
  return numbers;
}

/// Returns the file name of the library that defines the symbol version `version`.
std::optional<std::string> get_defining_library(std::string_view version) {
  if (version.starts_with("GLIBC_") && version != "GLIBC_PRIVATE") return "libc.so.6";
  if (starts_with_any(version, {"GLIBCXX_", "CXXABI_"})) return "libstdc++.so.6";
  if (version.starts_with("GCC_")) return "libgcc_s.so.1";
  return std::nullopt;
}

/// The check errs towards running the tests: any copy of a library that the loader might use
/// counts.
class LibrarySearch {
 public:
  explicit LibrarySearch(const runner::Session& session) : session_(session) {
    add_directories(get_variable(platform::kLibraryPath));
    for (const build::Test& test : session.bundle.manifest.tests) {
      for (const char* property : {"ENVIRONMENT", "ENVIRONMENT_MODIFICATION"}) {
        for (const std::string& entry : test.properties.value(property, Strings{})) {
          if (entry.starts_with("LD_LIBRARY_PATH="))
            add_directories(entry.substr(entry.find('=') + 1));
        }
      }
    }
    for (const auto& [name, binary] : session.bundle.manifest.binaries)
      directories_.insert((session.bundle.root / name).parent_path());
  }

  bool provides_version(const std::string& library, const std::string& version,
                        const bundle::Linkage& linkage) {
    std::set<fs::path> directories = directories_;
    directories.insert_range(linkage.search);
    if (!linkage.program) {  // An interpreter such as conda's Python loads its own copy first.
      for (const fs::path& directory : platform::split_path_list(get_variable("PATH")))
        directories.insert(directory / ".." / "lib");
    }
    const auto defines_version = [&](const fs::path& file) {
      const auto [entry, is_new] = contents_.try_emplace(file);
      std::error_code error;
      if (is_new && fs::is_regular_file(file, error)) entry->second = read_file(file);
      return entry->second.contains(version + '\0');
    };
    const auto system_copy = platform::find_system_library(library);
    return (system_copy && defines_version(*system_copy)) ||
           std::ranges::any_of(directories, [&](const fs::path& directory) {
             return defines_version(directory / library);
           });
  }

 private:
  [[nodiscard]] std::string get_variable(const std::string& name) const {
    const auto found = session_.env.find(name);
    return found == session_.env.end() ? "" : found->second;
  }
  void add_directories(const std::string& path_list) {
    directories_.insert_range(platform::split_path_list(path_list));
  }

  const runner::Session& session_;
  std::set<fs::path> directories_;
  std::map<fs::path, std::string> contents_;
};

}  // namespace

void check_symbol_versions(const runner::Session& session) {
  if (kWindows) return;
  const std::string glibc = platform::glibc_version();
  LibrarySearch search(session);
  std::set<std::string> provided;
  for (const auto& [name, binary] : session.bundle.manifest.binaries) {
    const auto linkage = bundle::read_elf_linkage(session.bundle.root / name);
    if (!linkage) continue;
    for (const std::string& version : linkage->versions) {
      const auto library = get_defining_library(version);
      if (!library || provided.contains(version)) continue;
      // A numbered version may belong to any of glibc's libraries, such as libm.
      const bool is_glibc = library == "libc.so.6";
      const auto number =
          is_glibc ? parse_version(version.substr(version.find('_') + 1)) : std::nullopt;
      if ((number && number <= parse_version(glibc)) ||
          search.provides_version(*library, version, *linkage)) {
        provided.insert(version);
        continue;
      }
      throw runner::BrokenRunner(
          {.message = fmt("{} needs the symbol version {}, and {}", name, version,
                          is_glibc ? "this machine has glibc " + glibc
                                   : fmt("this machine's {} does not have it", *library)),
           .hint = "build on a system as old as the test machine, or run the tests in a newer "
                   "image with the runner's `container`"});
    }
  }
}

}  // namespace cukiln::test
