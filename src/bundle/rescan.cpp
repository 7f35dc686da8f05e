#include "bundle/rescan.h"

#include <ranges>

#include "base/parallel.h"
#include "platform/interrupt.h"
#include "platform/system.h"

namespace cukiln::bundle {
namespace {

constexpr const char* kManifestDigestFile = "manifest.sha256";

class BundleScanner {
 public:
  BundleScanner(fs::path root, const Manifest& expected)
      : root_(std::move(root)), expected_(expected) {}

  void scan_directory(const std::string& directory) {
    std::error_code missing;
    for (const fs::directory_entry& entry : fs::directory_iterator(root_ / directory, missing)) {
      const std::string name = directory + "/" + entry.path().filename().string();
      if (kWindows && expected_.links.contains(name)) {
        found.links[name] = expected_.links.at(name);  // It was unpacked as a copy.
      } else if (entry.is_symlink()) {
        found.links[name] = fs::read_symlink(entry.path()).string();
      } else if (!entry.is_directory()) {
        found.files[name];
        if (is_executable(name, entry)) found.executables.insert(name);
      } else if (is_expected_directory(name)) {
        if (expected_.folders.contains(name)) found.folders.insert(name);
        scan_directory(name);
      } else if (!is_tool_cache(entry.path().filename())) {
        found.folders.insert(name);
        scan_directory(name);
      }
    }
  }

  Manifest found;

 private:
  static bool is_tool_cache(const fs::path& name) {
    return name == "__pycache__" || name == ".pytest_cache" || name == ".cukiln";
  }

  [[nodiscard]] bool is_executable(const std::string& name,
                                   const fs::directory_entry& entry) const {
    const bool was_executable = expected_.executables.contains(name);
    if (kWindows) return was_executable;
    // An SSH host links every binary to one executable file, also a library that had no such bit.
    return (entry.status().permissions() & fs::perms::owner_exec) != fs::perms::none &&
           (was_executable || !expected_.binaries.contains(name));
  }

  /// Whether the manifest lists the directory or anything in it.
  [[nodiscard]] bool is_expected_directory(const std::string& name) const {
    const std::string prefix = name + "/";
    const auto file = expected_.files.lower_bound(prefix);
    const auto link = expected_.links.lower_bound(prefix);
    const auto directory = expected_.folders.lower_bound(prefix);
    return expected_.folders.contains(name) ||
           (file != expected_.files.end() && file->first.starts_with(prefix)) ||
           (link != expected_.links.end() && link->first.starts_with(prefix)) ||
           (directory != expected_.folders.end() && directory->starts_with(prefix));
  }

  fs::path root_;
  const Manifest& expected_;
};

/// Returns the elements that are in only one of two sorted containers.
template <class Container>
Container find_differences(const Container& first, const Container& second) {
  Container differences;
  std::set_symmetric_difference(first.begin(), first.end(), second.begin(), second.end(),
                                std::inserter(differences, differences.end()));
  return differences;
}

}  // namespace

void record_manifest_digest(const fs::path& root, std::string_view manifest_text) {
  replace_file(root / kManifestDigestFile, sha256(manifest_text));
}

Strings rescan_bundle(const fs::path& root, Manifest& manifest) {
  BundleScanner scanner(root, manifest);
  Manifest& found = scanner.found;
  for (const char* directory : {"project", "lib", "runtime", "external"}) {
    if (manifest.folders.contains(directory)) found.folders.insert(directory);
    scanner.scan_directory(directory);
  }
  for (const std::string& name : manifest.files | std::views::keys) found.files[name];
  const auto names = std::ranges::to<Strings>(found.files | std::views::keys);
  parallel_for(names.size(), platform::core_count(), [&](std::size_t index) {
    platform::throw_if_interrupted();
    const fs::path path = root / names[index];
    if (fs::is_regular_file(path)) found.files.at(names[index]) = sha256_file(path);
  });

  std::set<std::string> modified = find_differences(manifest.folders, found.folders);
  modified.merge(find_differences(manifest.executables, found.executables));
  modified.insert_range(find_differences(manifest.files, found.files) | std::views::keys);
  modified.insert_range(find_differences(manifest.links, found.links) | std::views::keys);
  if (const auto recorded = read_if_present(root / kManifestDigestFile);
      recorded && *recorded != sha256_file(root / "manifest.json")) {
    modified.emplace("manifest.json");
  }
  manifest.files = std::move(found.files);
  manifest.executables = std::move(found.executables);
  manifest.folders = std::move(found.folders);
  manifest.links = std::move(found.links);
  return {modified.begin(), modified.end()};
}

}  // namespace cukiln::bundle
