#include "project/snapshot.h"

#include <algorithm>

#include "platform/build_host.h"
#include "platform/file_status.h"
#include "project/file_kinds.h"
#include "project/git.h"
#include "project/source_list.h"

namespace cukiln::project {
namespace {

using Kind = Snapshot::Kind;

// An ignored directory within these limits is listed file by file.
constexpr std::uint64_t kMaxIgnoredBytes = std::uint64_t{16} << 20;
constexpr std::size_t kMaxIgnoredFiles = 2000;

bool is_omitted_file(const fs::path& file) {
  if (is_temporary_file(file.native()) || file.extension() == ".d") return true;
  if (is_code_file(file.native())) return false;
  const std::string header = read_header(file);
  return is_native_binary(header) || is_report(header);
}

class SnapshotBuilder {
 public:
  SnapshotBuilder(const config::Config& config, const Sources& sources)
      : config_(config),
        sources_(sources),
        snapshot_{.root = find_snapshot_root(config, sources)} {}

  Snapshot build_snapshot() && {
    const std::optional<fs::path> work_tree = find_work_tree(config_.project);
    const bool has_git = work_tree && is_within(*work_tree, snapshot_.root);
    std::set<std::string> submodules = sources_.get_submodules();
    if (has_git && *work_tree != config_.project) {
      Listing repository;
      list_directory(*work_tree, repository);
      submodules.merge(repository.submodules);
      for (const auto& [path, tracked] : repository.files) {
        if (!tracked.empty() && !sources_.contains(path)) add_file(path, /*is_tracked=*/true);
      }
    }
    add_sources(has_git);
    add_file(config_.project / config::kFileName, /*is_tracked=*/true);
    scan_directory(snapshot_.root);
    for (const std::string& path : submodules) repositories_.insert(get_name(path));
    snapshot_.repositories.assign_range(repositories_);
    return std::move(snapshot_);
  }

 private:
  [[nodiscard]] std::string get_name(const fs::path& path) const {
    const std::size_t root_length = snapshot_.root.native().size();
    return path.native().substr(std::min(root_length + 1, path.native().size()));
  }

  void add_sources(bool has_git) {
    for (const auto& [name, file] : sources_.get_files()) {
      const fs::path path = name.starts_with("..") ? (config_.project / name).lexically_normal()
                                                   : config_.project / name;
      // cukiln writes its reports, its log and an untracked lock, which no job must see change.
      if (file.counts_as.empty() || (name == "cukiln.lock" && file.tracked.empty()) ||
          (name.starts_with("..") && !is_within(path, snapshot_.root))) {
        continue;
      }
      snapshot_.entries[get_name(path)] = {
          .kind = file.is_link ? Kind::kLink : Kind::kFile,
          .version = file.digest,
          .is_source = true,
          .is_tracked = has_git ? !file.tracked.empty() : !file.is_native,
          .change_time = file.change_time};
    }
  }

  void add_file(const fs::path& path, bool is_tracked) {
    std::error_code error;
    const fs::file_status status = fs::symlink_status(path, error);
    if (fs::is_symlink(status)) {
      snapshot_.entries[get_name(path)] = {Kind::kLink, fs::read_symlink(path, error), false,
                                           is_tracked};
    } else if (fs::is_regular_file(status)) {
      snapshot_.entries[get_name(path)] = {Kind::kFile, platform::change_stamp(path), false,
                                           is_tracked, platform::status_of(path).changed};
    }
  }

  [[nodiscard]] bool has_entry_under(const std::string& name) const {
    const auto next = snapshot_.entries.lower_bound(name + "/");
    return next != snapshot_.entries.end() && next->first.starts_with(name + "/");
  }

  /// Adds the unlisted entries of a directory that contains listed files.
  void scan_directory(const fs::path& directory) {
    std::error_code error;
    for (const fs::directory_entry& entry : fs::directory_iterator(directory, error)) {
      const std::string name = get_name(entry.path());
      if (snapshot_.entries.contains(name)) continue;
      if (entry.path().filename() == ".git") {
        repositories_.insert(get_name(directory));
      } else if (entry.is_symlink()) {
        add_file(entry, /*is_tracked=*/false);
      } else if (entry.is_directory()) {
        has_entry_under(name) ? scan_directory(entry) : add_ignored_directory(entry);
      } else if (entry.is_regular_file() && !sources_.contains(entry) && !is_own_file(entry) &&
                 !is_omitted_file(entry)) {
        if (entry.file_size(error) <= kMaxIgnoredBytes) {
          add_file(entry, /*is_tracked=*/false);
        } else {
          snapshot_.entries[name] = {.kind = Kind::kExternal};
        }
      }
    }
  }

  [[nodiscard]] bool is_own_file(const fs::path& file) const {
    return file == config_.project / "cukiln.lock" || std::ranges::contains(own_output_, file);
  }

  void add_ignored_directory(const fs::path& directory) {
    // uv marks a virtual environment as a cache too.
    if (is_environment_directory(directory) || directory.filename() == "node_modules") {
      snapshot_.entries[get_name(directory)] = {.kind = Kind::kExternal};
      return;
    }
    if (is_output_directory(directory)) return;
    std::vector<fs::path> files;
    std::uint64_t total_size = 0;
    bool is_large = false;
    std::error_code error;
    for (fs::recursive_directory_iterator
             entry(directory, fs::directory_options::skip_permission_denied, error),
         end;
         entry != end && !is_large; entry.increment(error)) {
      if (!entry->is_symlink() && entry->is_directory()) {
        if (is_build_directory(entry->path())) entry.disable_recursion_pending();
        continue;
      }
      files.push_back(entry->path());
      if (std::error_code size_error; !entry->is_symlink() && entry->is_regular_file()) {
        total_size += entry->file_size(size_error);
      }
      is_large = total_size > kMaxIgnoredBytes || files.size() > kMaxIgnoredFiles;
    }
    if (!is_large) {
      for (const fs::path& file : files) {
        if (fs::is_symlink(file) ||
            (fs::is_regular_file(file) && !is_own_file(file) && !is_omitted_file(file))) {
          add_file(file, /*is_tracked=*/false);
        }
      }
      return;
    }
    // A job writes through the link to a large directory, so that must not be a build's output.
    const bool contains_products = std::ranges::any_of(files, [&](const fs::path& file) {
      return file.extension() == ".o" ||
             (file.parent_path() == directory && fs::is_regular_file(file) &&
              is_native_binary(read_header(file)));
    });
    if (!contains_products) snapshot_.entries[get_name(directory)] = {.kind = Kind::kExternal};
  }

  const config::Config& config_;
  const Sources& sources_;
  const std::vector<fs::path> own_output_ = platform::own_output_files();
  Snapshot snapshot_;
  std::set<std::string> repositories_;
};

}  // namespace

fs::path find_snapshot_root(const config::Config& config, const Sources& sources) {
  fs::path root = config.project;
  if (const auto work_tree = find_work_tree(root); work_tree && *work_tree != root) {
    // A repository that tracks nothing of the project, such as a home directory, is unrelated.
    const bool tracks_project = std::ranges::any_of(
        sources.get_files(), [](const auto& file) { return !file.second.tracked.empty(); });
    if (tracks_project) root = *work_tree;
  }
  for (const config::Build& build : config.builds) {
    const fs::path directory = fs::weakly_canonical(config.project / build.dir);
    while (!is_within(directory, root) && root.parent_path().has_relative_path()) {
      root = root.parent_path();
    }
  }
  return root;
}

Snapshot take_snapshot(const config::Config& config, const Sources& sources) {
  return SnapshotBuilder(config, sources).build_snapshot();
}

Snapshot refresh_snapshot(Snapshot snapshot) {
  for (auto& [name, entry] : snapshot.entries) {
    if (entry.is_source || entry.kind != Kind::kFile) continue;
    entry.version = platform::change_stamp(snapshot.root / name);
    entry.change_time = platform::status_of(snapshot.root / name).changed;
  }
  return snapshot;
}

Strings list_added_files(const config::Config& config, const Snapshot& snapshot) {
  Strings names;
  for (const auto& [name, entry] : take_snapshot(config, Sources(config)).entries) {
    const bool is_hidden = name.starts_with('.') || name.contains("/.");
    if (!snapshot.entries.contains(name) && (entry.is_source || !is_hidden)) names.push_back(name);
  }
  return names;
}

}  // namespace cukiln::project
