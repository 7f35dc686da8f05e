#include "build/cmake_tree.h"

#include <algorithm>
#include <ranges>

#include "base/glob.h"
#include "base/json.h"
#include "build/cmake/compiled_files.h"
#include "platform/build_host.h"
#include "project/git.h"

namespace cukiln::build {
namespace {

// A key of the stamp record is one of these characters and an absolute path.
constexpr char kDependency = 'd';  // The build tool tracks it by its modification time.
constexpr char kUntracked = 'u';   // Any change to it resets the tree.
constexpr auto kContextKey = "context";
constexpr auto kIncompleteKey = "incomplete";  // Present if a compiler listed no dependencies.

/// Adds a file of presets, and those that it includes.
void read_presets(const fs::path& file, std::map<fs::path, std::string>& texts) {
  const auto text = read_if_present(file);
  if (!text || !texts.try_emplace(fs::canonical(file), *text).second) return;
  const Json presets = Json::parse(*text, nullptr, false, true);
  if (!presets.contains("include")) return;
  for (const Json& name : presets.at("include")) {
    if (!name.is_string()) continue;
    read_presets(file.parent_path() / name.get<std::string>(), texts);
  }
}

/// Returns what a tree is made with, beyond the files that CMake's trace shows.
Strings list_settings(const Session& session, const config::Build& table, Strings configure) {
  std::map<fs::path, std::string> presets;
  if (join(configure, " ").contains(" --preset")) {
    for (const char* name : {"CMakePresets.json", "CMakeUserPresets.json"}) {
      read_presets(session.dir / name, presets);
    }
  }
  configure.append_range(presets | std::views::values);
  configure.append_range(table.targets);
  return configure;
}

/// Returns the programs and libraries that the project writes outside its tree, from CMake's file
/// API.
Strings list_external_artifacts(const fs::path& tree) {
  Strings paths;
  for (const fs::path& file : expand_glob(tree, ".cmake/api/v1/reply/target-*.json")) {
    const Json target = read_json(file);
    if (target.value("imported", false)) continue;
    for (const Json& artifact : target.value("artifacts", Json::array())) {
      const std::string path = artifact.at("path");
      if (fs::path(path).is_absolute()) paths.push_back(path);
    }
  }
  return paths;
}

bool is_hidden(std::string_view name) { return name.starts_with('.') || name.contains("/."); }

}  // namespace

fs::path CMakeTree::get_record_path(const std::string& name) const {
  return session_.tree / "CMakeFiles" / ("cukiln-" + name);
}

Digest CMakeTree::compute_context_digest() const {
  Hasher hasher;
  for (const std::string& name : reads_.variables) hasher.field(session_.variable(name));
  if (reads_.runs_git) hasher.field(project::describe_head(session_.config.project));
  return hasher.digest();
}

bool CMakeTree::can_update(const BuildTree::Changes& changes) const {
  // Editors and language servers keep their state in ignored hidden directories.
  const auto is_relevant = [&](const std::string& name) {
    const auto& entries = tree_.get_snapshot().entries;
    const auto entry = entries.find(name);
    return !is_hidden(name) || (entry != entries.end() && entry->second.is_source);
  };
  if (std::ranges::any_of(changes.added_or_removed, is_relevant)) return false;
  const bool may_read_any_file = !reads_.unseen.empty() || stamps_.contains(kIncompleteKey) ||
                                 !table_.setup.on(session_.job.platform).empty();
  const std::string prefix = kDependency + tree_.get_source_root().native() + "/";
  return std::ranges::all_of(changes.modified | std::views::filter(is_relevant),
                             [&](const std::string& name) {
                               return !reads_.configure_may_read_sources &&
                                      (!may_read_any_file || stamps_.contains(prefix + name));
                             });
}

bool CMakeTree::are_inputs_current() const {
  if (stamps_.at(kContextKey) != compute_context_digest() || reads_changed(reads_)) return false;
  const fs::file_time_type build_end = fs::last_write_time(get_record_path("stamps"));
  return std::ranges::all_of(stamps_, [&](const auto& input) {
    const auto& [key, stamp] = input;
    if (key == kContextKey || key == kIncompleteKey) return true;
    const fs::path path = key.substr(1);
    if (platform::change_stamp(path) == stamp) return true;
    std::error_code error;
    return key[0] == kDependency && fs::last_write_time(path, error) > build_end && !error;
  });
}

bool CMakeTree::configure_tree(Strings command) {
  const BuildTree::Changes changes = tree_.claim(list_settings(session_, table_, command));
  stamps_ = project::parse_inputs(read_if_present(get_record_path("stamps")).value_or(""));
  reads_ = load_reads(session_.tree);
  const bool is_ninja = fs::exists(session_.tree / "build.ninja");
  const bool reruns_commands = reads_.build_may_read_sources && !changes.modified.empty();
  bool is_reused =
      stamps_.contains(kContextKey) && can_update(changes) && (is_ninja || !reruns_commands);
  if (is_reused) {
    session_.run_setup();
    is_reused = are_inputs_current();  // After `setup`, which may write some of them.
  }
  if (is_reused) {
    if (reruns_commands) {
      const std::string ninja =
          cache_entry(read_file(session_.tree / "CMakeCache.txt"), "CMAKE_MAKE_PROGRAM");
      session_.capture("removing generated files",
                       {ninja, "-C", session_.tree, "-t", "clean", "-r", "CUSTOM_COMMAND"});
    }
    return false;
  }

  tree_.reset();
  session_.run_setup();
  update_file(session_.tree / ".cmake/api/v1/query/codemodel-v2", "");
  command.append_range(trace_arguments(session_.tree));
  session_.run("configuring with CMake", command);
  reads_ = read_trace(session_.tree, tree_.get_source_root(), session_.dir, table_.targets);
  reads_.rule_files = list_rule_files(session_.tree, tree_.get_source_root());
  reads_.artifacts.insert_range(list_external_artifacts(session_.tree));
  save_reads(session_.tree, reads_);
  return true;
}

bool CMakeTree::has_artifact_among_sources() const {
  return std::ranges::any_of(reads_.artifacts, [&](const std::string& path) {
    return is_within(fs::path(path).lexically_normal(), tree_.get_source_root());
  });
}

void CMakeTree::record_inputs(platform::FileTime build_start, ObservedReads& observed) const {
  const CompiledFiles compiled = list_compiled_files(session_.tree);
  project::InputStates stamps = {{kContextKey, compute_context_digest()}};
  if (compiled.incomplete_reason) stamps[kIncompleteKey] = *compiled.incomplete_reason;
  const std::string tree_prefix = session_.tree.native() + "/";
  const std::string root_prefix = tree_.get_source_root().native() + "/";
  std::set<std::string> outside_directories;
  const auto add_input = [&](char kind, const std::string& raw_path) {
    const std::string path = raw_path.contains("/../") && raw_path.starts_with(root_prefix)
                                 ? fs::weakly_canonical(raw_path).native()
                                 : raw_path;
    if (path.starts_with(tree_prefix) || stamps.contains(kDependency + path)) return;
    // The compiler may have read either content of a file that changed while it ran.
    const bool was_modified = platform::status_of(path).changed >= build_start;
    stamps[kind + path] = was_modified ? "modified during the build" : platform::change_stamp(path);
    observed.files.insert(path);
    if (was_modified && reads_.unseen.empty()) observed.modified_files.insert(path);
    if (!path.starts_with(root_prefix)) outside_directories.insert(path.substr(0, path.rfind('/')));
  };
  for (const auto* paths : {&compiled.sources, &compiled.headers}) {
    for (const std::string& path : *paths) add_input(kDependency, path);
  }
  for (const std::string& path : reads_.rule_files) add_input(kUntracked, path);

  // A new header beside an outside one may shadow another, a compiler may be upgraded in place, and
  // another cell may overwrite a program that is linked outside the tree.
  std::set<std::string> watched_paths = reads_.artifacts;
  for (const std::string& directory : outside_directories) {
    if (!is_within(session_.config.project, directory)) watched_paths.insert(directory);
  }
  const std::string cache = read_file(session_.tree / "CMakeCache.txt");
  for (const char* language : {"C", "CXX", "CUDA"}) {
    watched_paths.insert(cache_entry(cache, fmt("CMAKE_{}_COMPILER", language)));
  }
  for (const std::string& path : watched_paths)
    stamps[kUntracked + path] = platform::change_stamp(path);
  replace_file(get_record_path("stamps"), project::serialize_inputs(stamps));

  observed.compiled_files = observed.files;
  observed.files.insert_range(reads_.files);
  observed.probes = reads_.probes;
  observed.globs = reads_.globs;
  observed.variables = reads_.variables;
}

void CMakeTree::build_tree(const Strings& command, ObservedReads& observed) {
  const auto compute_rules_stamp = [&] {
    return platform::change_stamp(session_.tree / "build.ninja") +
           platform::change_stamp(session_.tree / "CMakeFiles" / "Makefile.cmake");
  };
  const std::string rules_stamp = compute_rules_stamp();
  const platform::FileTime build_start =
      platform::file_time_after(std::chrono::system_clock::now());
  // The build tool rebuilds whatever a failure or an interrupt left unfinished.
  const auto commit_tree = [&] {
    if (rules_stamp != compute_rules_stamp()) {
      reads_.unseen = "CMake, run again by the build tool";
      reads_.stamp.clear();
      save_reads(session_.tree, reads_);
    }
    record_inputs(build_start, observed);
    tree_.commit();
  };
  try {
    session_.run("the build", command);
  } catch (...) {
    commit_tree();
    throw;
  }
  commit_tree();
}

}  // namespace cukiln::build
