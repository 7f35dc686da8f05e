#include "bundle/contents.h"

#include <algorithm>

#include "base/glob.h"
#include "bundle/linkage.h"
#include "bundle/manifest.h"
#include "project/source_copy.h"

namespace cukiln::bundle {
namespace {

/// Past this, a note tells of a folder of sources that was not asked for.
constexpr std::uint64_t kLargeFolder = std::uint64_t{64} << 20;

bool fits(const std::string& name, std::initializer_list<std::string_view> patterns) {
  return std::ranges::any_of(patterns, [&](std::string_view pattern) {
    return pattern.starts_with('*') ? name.ends_with(pattern.substr(1)) : name == pattern;
  });
}

bool is_never_wanted(const std::string& name) {
  return fits(name, {".git", ".cukiln", "__pycache__", "CMakeFiles", "*.o"});
}

bool is_of_build_system(const fs::directory_entry& entry) {
  const std::string name = entry.path().filename();
  if (entry.is_directory()) return fits(name, {"Testing", "_deps", "vcpkg_installed"});
  // Elsewhere, such a file is data: a .pdb holds a molecule.
  if (kWindows && fits(name, {"*.lib", "*.pdb", "*.ilk"})) return true;
  return name.starts_with("cmake_test_discovery_") ||
         fits(name, {"*.a", "*.d", "*.rlib", "*.rmeta", "*.gch", "*.pch", "*.ninja", "*.cmake",
                     "*.tcl", "*_tests.json", "*_test_list.json", "CMakeCache.txt", "Makefile",
                     "compile_commands.json"});
}

}  // namespace

fs::path origin_of(const std::string& name, const fs::path& project) {
  if (name.starts_with("project/")) return project / name.substr(8);
  std::string rest = name.substr(name.find('/'));
  if (!kWindows || !name.starts_with("external/")) return rest;
  return rest.starts_with("/UNC/") ? "/" + rest.substr(4)
                                   : rest.substr(1, 1) + ":" + rest.substr(2);
}

Contents::Contents(const config::Config& config, const project::Sources& sources,
                   fs::path project_copy)
    : project_(config.project),
      root_(project::find_snapshot_root(config, sources)),
      project_copy_(std::move(project_copy)),
      sources_(sources) {}

fs::path Contents::to_original(const fs::path& path) const {
  return project::to_checkout_path(path, {project_}, root_);
}

bool Contents::is_built(const fs::path& path) const {
  if (!is_within(path, project::Workspace{project_}.root())) return false;
  const fs::path original = to_original(path);
  std::error_code error;
  return original == path || !fs::is_regular_file(original, error) ||
         fs::file_size(original) != fs::file_size(path, error) ||
         (!sources_.contains(original) && sha256_file(original) != sha256_file(path));
}

bool Contents::has_unignored_file(const fs::path& path) {
  const fs::path original = to_original(path);
  if (sources_.contains(original) || sources_.has_any_in(original)) return true;
  if (project_copy_.empty() || !is_within(path, project_copy_)) return false;
  if (!copy_listing_) project::list_directory(project_copy_, copy_listing_.emplace());
  const auto next = copy_listing_->files.lower_bound(path.native() + "/");
  return copy_listing_->files.contains(path) ||
         (next != copy_listing_->files.end() && next->first.starts_with(path.native() + "/"));
}

bool Contents::is_private(const fs::path& path) {
  const fs::path original = to_original(path);
  std::error_code error;
  return path.filename().native().starts_with('.') && is_within(original, project_) &&
         !is_within(original, project::Workspace{project_}.root()) && fs::exists(original, error) &&
         !sources_.contains(original) && !sources_.has_any_in(original);
}

bool Contents::add_matches(const std::string& pattern) {
  bool has_match = false;
  for (const fs::path& directory : {project_, project_copy_}) {
    if (directory.empty()) continue;
    for (const fs::path& path : expand_glob(directory, pattern)) {
      has_match = true;
      // A wildcard names no private file or directory.
      bool is_excluded = path.native().contains("/__pycache__");
      fs::path prefix = directory;
      for (const fs::path& part : path.lexically_relative(directory)) {
        prefix /= part;
        is_excluded |=
            !("/" + pattern + "/").contains("/" + part.string() + "/") && is_private(prefix);
      }
      if (!is_excluded) add_tree(path, Take::kAll);
    }
  }
  return has_match;
}

std::string Contents::name_of(const fs::path& path) const {
  fs::path normal = to_original(path.lexically_normal());
  if (!normal.has_filename()) normal = normal.parent_path();
  if (normal == project_) return "project";
  if (is_within(normal, project_)) return "project/" + normal.lexically_relative(project_).string();
  // On Windows, external/C/data for C:/data, and external/UNC/server/share for a share.
  const std::string& text = normal.native();
  if (!kWindows || normal.root_name().empty()) return "external" + text;
  return text.starts_with("//") ? "external/UNC" + text.substr(1)
                                : "external/" + text.substr(0, 1) + text.substr(2);
}

std::string Contents::relocated(const fs::path& path) const {
  return fmt("{}/{}", kRoot, name_of(path));
}

fs::path Contents::resolve(const fs::path& at) {
  if (at == project_ || !at.has_relative_path()) return at;
  if (const auto known = resolved_.find(at); known != resolved_.end()) return known->second;
  const fs::path parent = resolve(at.parent_path());
  fs::path real = at.filename() == ".." ? parent.parent_path() : parent;
  if (at.has_filename() && at.filename() != "." && at.filename() != "..") real /= at.filename();
  if (fs::is_symlink(real)) {
    const fs::path target = parent / fs::read_symlink(real);
    // A copy links to what is too large to copy, and both have one name in the bundle.
    if (name_of(real) != name_of(target) && !packing.links.contains(name_of(real))) {
      packing.links[name_of(real)] = fs::path(name_of(target)).lexically_relative(name_of(parent));
    }
    real = resolve(target);
  }
  return resolved_[at] = real;
}

fs::path Contents::add(const fs::path& path) {
  std::error_code dangling;
  const fs::file_status status = fs::status(path, dangling);
  if (!fs::is_regular_file(status) && !fs::is_directory(status)) return path;
  const fs::path real = resolve(path);
  // What a job wrote in its copy takes precedence over the checkout's file of that name.
  const auto [entry, is_new] = packing.files.try_emplace(name_of(real), real);
  if (!is_new && to_original(real) != real && to_original(entry->second) == entry->second)
    entry->second = real;
  return real;
}

void Contents::list(const fs::path& folder, Take take, bool only_sources,
                    std::vector<fs::path>& found) {
  if (!listed_.emplace(folder, take).second) return;
  const bool built = is_within(to_original(folder), project::Workspace{project_}.root());
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    std::error_code dangling;
    if (is_never_wanted(name) || !entry.exists(dangling) || is_private(entry)) continue;
    if (take != Take::kAll) {
      if (name.starts_with('.') || (built && is_of_build_system(entry))) continue;
      if (only_sources && !has_unignored_file(entry)) continue;
      if (entry.is_symlink() && !is_within(fs::canonical(entry), project_)) continue;
    }
    if (take == Take::kData && built && entry.is_regular_file() &&
        (entry.status().permissions() & fs::perms::owner_exec) != fs::perms::none &&
        read_linkage(entry).value_or(Linkage{}).program) {
      continue;
    }
    found.push_back(entry);
    if (!entry.is_directory()) continue;
    const fs::path real = entry.is_symlink() ? fs::canonical(entry) : entry.path();
    list(real, take, has_unignored_file(real), found);
  }
}

void Contents::add_tree(const fs::path& path, Take take) {
  const fs::path real = add(path);
  if (!fs::is_directory(real)) return;
  const bool of_sources = take != Take::kAll && has_unignored_file(real);
  std::vector<fs::path> found;
  list(real, take, of_sources, found);
  std::uint64_t size = 0;
  for (const fs::path& file : found) {
    add(file);
    if (of_sources && fs::is_regular_file(file)) size += fs::file_size(file);
  }
  if (size > kLargeFolder) {
    notes.push_back(
        fmt("a test uses the folder {}, so the bundle holds {} of it: a narrower "
            "folder makes it smaller",
            real.string(), format_size(size)));
  }
}

}  // namespace cukiln::bundle
