#include "project/source_copy.h"

#include <algorithm>
#include <ranges>

#include "base/parallel.h"
#include "platform/access_time.h"
#include "platform/build_host.h"
#include "platform/interrupt.h"
#include "project/git.h"

namespace cukiln::project {
namespace {

using Kind = Snapshot::Kind;

/// An untracked file may be a stale product, so make must take it for older than every source.
constexpr auto kUntrackedFileAge = std::chrono::days(3650);

fs::path get_index_path(const Workspace& workspace, const std::string& job_id) {
  return workspace.state() / job_id / "copy-index";
}

template <class Map>
bool has_key_under(const Map& map, const std::string& directory) {
  const auto next = map.lower_bound(directory + "/");
  return next != map.end() && next->first.starts_with(directory + "/");
}

/// Removes files and directories, also those that a job made read-only, as Go does.
void remove_tree(const fs::path& path) {
  std::error_code error;
  fs::remove_all(path, error);
  if (!error) return;
  fs::permissions(path, fs::perms::owner_all, fs::perm_options::add, error);
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path, error)) {
    if (!entry.is_symlink())
      fs::permissions(entry, fs::perms::owner_all, fs::perm_options::add, error);
  }
  fs::remove_all(path);
}

/// Makes `path` a real directory under `base`. A link on the way would lead writes out of the copy.
void create_real_directory(const fs::path& base, const fs::path& path,
                           std::set<fs::path>& created) {
  if (path == base || !created.insert(path).second) return;
  create_real_directory(base, path.parent_path(), created);
  if (std::error_code error; fs::is_directory(fs::symlink_status(path, error))) return;
  fs::remove(path);
  fs::create_directory(path);
}

bool records_access_times(const fs::path& probe) {
  write_file(probe, "probe");
  platform::clear_access_time(probe);
  return !read_file(probe).empty() && platform::was_accessed(probe);
}

}  // namespace

SourceCopy::SourceCopy(const Workspace& workspace, const std::string& job_id,
                       const Snapshot& snapshot, const GeneratedFiles& inherited)
    : original_parent_(snapshot.root.parent_path()),
      directory_(workspace.source_copies() / job_id),
      root_name_(snapshot.root.filename()),
      index_path_(get_index_path(workspace, job_id)) {
  plan_entries(snapshot, inherited);
  plan_workspace_links(workspace);
  const Strings written_names = write_entries();
  mirror_repositories(snapshot, written_names);
  std::string index;
  for (auto& [name, entry] : entries_) {
    if (entry.stamp.empty()) entry.stamp = compute_stamp(name, entry);
    ((index += name) += '\0').append(entry.original.version).append(entry.stamp) += '\0';
  }
  replace_file(index_path_, index);
}

void SourceCopy::discard(const Workspace& workspace, const std::string& job_id) {
  fs::remove(get_index_path(workspace, job_id));
}

void SourceCopy::plan_entries(const Snapshot& snapshot, const GeneratedFiles& inherited) {
  // Windows has no symbolic links without a privilege.
  const auto add_link = [&](const std::string& name, const fs::path& target) {
    if (!kWindows)
      entries_[name] = {{.kind = Kind::kExternal, .version = target}, target, "", true};
  };
  std::error_code error;
  for (const fs::directory_entry& sibling : fs::directory_iterator(original_parent_, error)) {
    const std::string name = sibling.path().filename();
    if (name != root_name_ && name != ".git") add_link(name, sibling.path());
  }
  for (const auto& [relative_name, original] : snapshot.entries) {
    const std::string name = root_name_ + "/" + relative_name;
    const fs::path path = snapshot.root / relative_name;
    if (original.kind == Kind::kFile || (kWindows && original.kind == Kind::kLink)) {
      // Only the meaning of the config counts, so reading it makes it no input.
      const bool is_watched = !original.is_source && path.filename() != config::kFileName;
      entries_.emplace_hint(entries_.end(), name, Entry{original, path, "", is_watched});
    } else if (original.kind == Kind::kExternal) {
      add_link(name, path);
    } else {
      const fs::path target = fs::read_symlink(path, error);
      const fs::path resolved = (path.parent_path() / target).lexically_normal();
      if (target.is_relative() && is_within(resolved, original_parent_)) {
        entries_[name] = {original, target, "", !original.is_source};
      } else {
        add_link(name, resolved);
      }
    }
  }
  for (const auto& [relative_name, file] : inherited) {
    const bool is_link = fs::is_symlink(file);
    const fs::path source = is_link ? fs::read_symlink(file) : file;
    entries_[root_name_ + "/" + relative_name] = {
        {.kind = is_link ? Kind::kLink : Kind::kFile,
         .version = is_link ? source.string() : platform::change_stamp(file),
         .is_tracked = true},
        source};
  }
  // `inputs` may name files through a link to a directory, and the link supplies those.
  std::string link_prefix;
  for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
    if (entry->second.original.kind == Kind::kFile) continue;
    link_prefix = entry->first + "/";
    auto inner = entries_.lower_bound(link_prefix);
    while (inner != entries_.end() && inner->first.starts_with(link_prefix))
      inner = entries_.erase(inner);
  }
  for (const std::string& name : snapshot.repositories) {
    repositories_.insert(name.empty() ? root_name_ : root_name_ + "/" + name);
  }
}

void SourceCopy::plan_workspace_links(const Workspace& workspace) {
  if (kWindows) return;
  workspace.create();
  const std::string prefix = workspace.root().lexically_relative(original_parent_).string() + "/";
  entries_[prefix + ".gitignore"] = {{.version = "constant"}, workspace.root() / ".gitignore"};
  // The source copies are left out, since a link to them would make a cycle.
  for (const std::string name : {"build", "bundles", "results", "wheels"}) {
    fs::create_directories(workspace.root() / name);
    entries_[prefix + name] = {{.kind = Kind::kExternal}, workspace.root() / name};
  }
}

std::string SourceCopy::compute_stamp(const std::string& name, const Entry& entry) const {
  // Reading or following a link would update its access time.
  std::error_code error;
  if (fs::is_symlink(directory_ / name, error)) {
    if (entry.is_watched && !platform::was_accessed(directory_ / name))
      return "link:" + entry.source.string();
    return "link:" + fs::read_symlink(directory_ / name, error).string();
  }
  return "file:" + platform::change_stamp(directory_ / name);
}

// The index has two NUL-terminated fields per entry: its name, then its version and stamp.
Strings SourceCopy::write_entries() {
  const std::optional<std::string> index = read_if_present(index_path_);
  if (!index) remove_tree(directory_);
  fs::remove(index_path_);  // An interrupted update must not be trusted.
  fs::create_directories(directory_ / root_name_);

  std::set<fs::path> created_directories;
  const Strings fields = split(index.value_or(""), '\0');
  for (std::size_t i = 0; i + 1 < fields.size(); i += 2) {
    const fs::path path = directory_ / fields[i];
    create_real_directory(directory_, path.parent_path(), created_directories);
    const auto entry = entries_.find(fields[i]);
    if (entry != entries_.end()) {
      std::string stamp = compute_stamp(entry->first, entry->second);
      if (fields[i + 1] == entry->second.original.version + stamp)
        entry->second.stamp = std::move(stamp);
    } else {
      remove_tree(path);
    }
  }

  Strings names;
  for (const auto& [name, entry] : entries_) {
    if (!entry.stamp.empty()) continue;
    create_real_directory(directory_, (directory_ / name).parent_path(), created_directories);
    names.push_back(name);
  }
  const fs::file_time_type now = fs::file_time_type::clock::now();
  parallel_for(names.size(), std::min<std::size_t>(platform::core_count(), 8), [&](std::size_t i) {
    platform::throw_if_interrupted();
    Entry& entry = entries_.at(names[i]);
    const fs::path path = directory_ / names[i];
    remove_tree(path);
    if (!kWindows && entry.original.kind != Kind::kFile)
      return fs::create_symlink(entry.source, path);
    std::error_code error;
    fs::copy_file(entry.source, path, fs::copy_options::none, error);
    if (!error) {
      fs::last_write_time(path, entry.original.is_tracked ? now : now - kUntrackedFileAge);
    } else if (error != std::errc::no_such_file_or_directory &&
               error != std::errc::permission_denied) {
      throw Error({.message = fmt("cannot copy {} to {}: {}", entry.source.string(), path.string(),
                                  error.message()),
                   .exit = Exit::kIncomplete});
    }
  });
  return names;
}

void SourceCopy::mirror_repositories(const Snapshot& snapshot, const Strings& written_names) {
  // git reads tracked files when it refreshes its index, and those reads are not the job's.
  Strings unread_names;
  for (const auto& [name, entry] : entries_) {
    if (entry.is_watched && (entry.stamp.empty() || !platform::was_accessed(directory_ / name))) {
      unread_names.push_back(name);
    }
  }
  for (const std::string& repository : repositories_) {
    fs::create_directories(directory_ / repository);
    if (!fs::exists(original_parent_ / repository / ".git") || !platform::find_program("git"))
      continue;
    // A rule that ignores a directory does not match the link that replaces it.
    Strings link_names;
    for (const auto& [name, entry] : snapshot.entries) {
      if (entry.kind == Kind::kExternal && repository == root_name_) link_names.push_back(name);
    }
    const bool is_new_index =
        mirror_repository(original_parent_ / repository, directory_ / repository, link_names);
    const auto first_written = std::ranges::lower_bound(written_names, repository + "/");
    if (is_new_index ||
        (first_written != written_names.end() && first_written->starts_with(repository + "/"))) {
      refresh_index(directory_ / repository);
    }
  }
  for (const std::string& name : unread_names) {
    if (!platform::was_accessed(directory_ / name)) continue;
    platform::clear_access_time(directory_ / name);
    entries_.at(name).stamp.clear();
  }
}

fs::path SourceCopy::get_path(const fs::path& original) const {
  return directory_ / original.lexically_relative(original_parent_);
}

void SourceCopy::visit_generated(
    const std::function<void(const std::string&, const fs::path&)>& visit) const {
  for (Strings pending = {""}; !pending.empty();) {
    const std::string parent = std::move(pending.back());
    pending.pop_back();
    std::vector<fs::directory_entry> children;  // `visit` may remove them.
    for (const auto& child : fs::directory_iterator(directory_ / parent)) children.push_back(child);
    for (const fs::directory_entry& child : children) {
      const std::string filename = child.path().filename();
      const std::string name = parent.empty() ? filename : parent + "/" + filename;
      if (entries_.contains(name)) continue;
      if (filename == ".git" && repositories_.contains(parent) &&
          fs::exists(original_parent_ / name)) {
        continue;
      }
      const auto next_repository = repositories_.lower_bound(name + "/");
      const bool is_planned =
          has_key_under(entries_, name) || repositories_.contains(name) ||
          (next_repository != repositories_.end() && next_repository->starts_with(name + "/"));
      is_planned ? pending.push_back(name) : visit(name, child.path());
    }
  }
}

void SourceCopy::remove_generated_files() const {
  visit_generated([](const std::string&, const fs::path& path) { remove_tree(path); });
}

bool SourceCopy::has_generated_files() const {
  bool found = false;
  visit_generated([&](const std::string&, const fs::path&) { found = true; });
  return found || !list_generated_files().empty();
}

GeneratedFiles SourceCopy::list_generated_files() const {
  GeneratedFiles files;
  const auto add_file = [&](const fs::path& path) {
    const std::string name = path.lexically_relative(directory_ / root_name_).generic_string();
    if (!name.starts_with("../")) files[name] = path;
  };
  visit_generated([&](const std::string&, const fs::path& path) {
    if (!fs::is_directory(fs::symlink_status(path))) return add_file(path);
    std::error_code error;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path, error)) {
      if (entry.is_symlink() || entry.is_regular_file()) add_file(entry.path());
    }
  });
  for (const auto& [name, entry] : entries_) {
    if (entry.original.kind == Kind::kFile && compute_stamp(name, entry) != entry.stamp &&
        fs::exists(directory_ / name)) {
      add_file(directory_ / name);
    }
  }
  return files;
}

bool SourceCopy::is_untouched_untracked_file(const fs::path& file) const {
  const auto entry = entries_.find(file.lexically_relative(directory_).generic_string());
  return entry != entries_.end() && !entry->second.original.is_tracked &&
         entry->second.stamp == compute_stamp(entry->first, entry->second);
}

SourceCopy::Reads SourceCopy::list_reads() const {
  const bool has_access_times = records_access_times(index_path_.parent_path() / "access-probe");
  Reads reads;
  for (const auto& [name, entry] : entries_) {
    const bool is_sibling = !name.contains('/');
    if (!entry.is_watched ||
        (has_access_times ? !platform::was_accessed(directory_ / name) : is_sibling)) {
      continue;
    }
    if (entry.original.kind == Kind::kExternal) {
      reads.links.insert(entry.source);
    } else {
      reads.files.insert(original_parent_ / name);
    }
  }
  return reads;
}

fs::path to_checkout_path(const fs::path& path, const Workspace& workspace, const fs::path& root) {
  const std::string prefix = workspace.source_copies().native() + "/";
  if (!path.native().starts_with(prefix)) return path;
  const std::size_t id_end = path.native().find('/', prefix.size());
  if (id_end == std::string::npos) return root.parent_path();
  return root.parent_path() / path.native().substr(id_end + 1);
}

}  // namespace cukiln::project
