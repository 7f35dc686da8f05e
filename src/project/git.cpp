#include "project/git.h"

#include "base/json.h"
#include "platform/build_host.h"

namespace cukiln::project {
namespace {

/// Follows a file that contains a path after `prefix`, as `.git` of a submodule and `commondir` do.
fs::path follow_pointer_file(const fs::path& file, std::string_view prefix) {
  const std::string text = read_file(file);
  const fs::path target(std::string(trim(text.substr(std::min(prefix.size(), text.size())))));
  return fs::weakly_canonical(file.parent_path() / target);
}

void replace_entry(const fs::path& source, const fs::path& destination) {
  fs::remove_all(destination);
  // git may remove a reference or a lock file during the copy.
  std::error_code error;
  fs::copy(source, destination, fs::copy_options::recursive, error);
}

}  // namespace

platform::Command make_git_command(const fs::path& directory, Strings arguments) {
  arguments.insert(arguments.begin(), "git");
  // A hook receives these for its own repository, and they would apply to a submodule too.
  platform::Environment env = platform::environment();
  for (const char* name : {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"}) env.erase(name);
  return {.argv = std::move(arguments), .env = std::move(env), .dir = directory};
}

Strings read_git_fields(const fs::path& directory, Strings arguments) {
  Strings fields =
      split(platform::output_of(make_git_command(directory, std::move(arguments))), '\0');
  if (!fields.empty()) fields.pop_back();
  return fields;
}

std::optional<fs::path> find_work_tree(const fs::path& directory) {
  for (fs::path current = directory;; current = current.parent_path()) {
    if (std::error_code error; fs::exists(current / ".git", error)) {
      return platform::find_program("git") ? std::optional(current) : std::nullopt;
    }
    if (!current.has_relative_path()) return std::nullopt;
  }
}

std::string describe_head(const fs::path& directory) {
  if (!find_work_tree(directory)) return "";
  const auto run_git = [&](Strings arguments) {
    return platform::run(make_git_command(directory, std::move(arguments))).out;
  };
  // `describe --dirty` would rewrite the user's index.
  const bool is_dirty =
      !run_git({"--no-optional-locks", "status", "--porcelain", "--untracked-files=no"}).empty();
  return run_git({"describe", "--always", "--tags", "--long", "--abbrev=40"}) +
         (is_dirty ? "dirty" : "");
}

bool mirror_repository(const fs::path& original, const fs::path& copy,
                       const Strings& excluded_names) {
  fs::path git_directory = original / ".git";
  if (!fs::is_directory(git_directory))
    git_directory = follow_pointer_file(git_directory, "gitdir:");
  const fs::path common_directory = fs::exists(git_directory / "commondir")
                                        ? follow_pointer_file(git_directory / "commondir", "")
                                        : git_directory;
  const fs::path mirror = copy / ".git";
  update_file(mirror / "objects/info/alternates", (common_directory / "objects").string() + "\n");
  for (const char* name : {"refs", "packed-refs", "reftable", "shallow"}) {
    replace_entry(common_directory / name, mirror / name);
  }
  update_file(mirror / "HEAD", read_if_present(git_directory / "HEAD").value_or(""));

  std::string exclusions = read_if_present(common_directory / "info/exclude").value_or("");
  for (const std::string& name : excluded_names) exclusions += fmt("\n/{}\n", name);
  update_file(mirror / "info/exclude", exclusions);

  // The config may contain a credential, so its mode is set before its content.
  if (!fs::exists(mirror / "config")) write_file(mirror / "config", "");
  fs::permissions(mirror / "config", fs::perms::owner_read | fs::perms::owner_write);
  write_file(mirror / "config",
             fmt("{}\n[core]\nworktree = ..\nbare = false\ntrustctime = false\nfsmonitor = false\n"
                 "[gc]\nauto = 0\n[lfs]\nstorage = {}\n",
                 read_if_present(common_directory / "config").value_or(""),
                 trim(dump_json((common_directory / "lfs").string()))));

  // `refresh_index` records the mirror's own stamp, so a job's change to the index is undone too.
  const std::string source_stamp = platform::change_stamp(git_directory / "index");
  if (read_if_present(mirror / "cukiln-source-index") == source_stamp &&
      read_if_present(mirror / "cukiln-index") == platform::change_stamp(mirror / "index")) {
    return false;
  }
  fs::remove(mirror / "cukiln-index");
  for (const fs::directory_entry& entry : fs::directory_iterator(git_directory)) {
    const std::string name = entry.path().filename();
    if (name == "index" || name.starts_with("sharedindex.")) replace_entry(entry, mirror / name);
  }
  write_file(mirror / "cukiln-source-index", source_stamp);
  return true;
}

void refresh_index(const fs::path& work_tree) {
  platform::run(make_git_command(
      work_tree, {"update-index", "-q", "--ignore-submodules", "--unmerged", "--refresh"}));
  write_file(work_tree / ".git/cukiln-index", platform::change_stamp(work_tree / ".git/index"));
}

}  // namespace cukiln::project
