#include "build/job_inputs.h"

#include <algorithm>

#include "platform/file_status.h"
#include "project/variables.h"

namespace cukiln::build {
namespace {

using project::InputKind;
using project::Snapshot;

/// No file has this state, so the result is stale at once.
constexpr auto kModifiedDuringJob = "modified during the job";

const Snapshot::Entry* find_entry(const Snapshot& snapshot, const fs::path& path) {
  const std::string prefix = snapshot.root.native() + "/";
  if (!path.native().starts_with(prefix)) return nullptr;
  const auto entry = snapshot.entries.find(path.native().substr(prefix.size()));
  return entry == snapshot.entries.end() ? nullptr : &entry->second;
}

void add_read_file(const config::Config& config, const Snapshot& snapshot, const fs::path& path,
                   bool was_modified, project::InputReader& reader, project::InputStates& inputs) {
  const Snapshot::Entry* entry = find_entry(snapshot, path);
  if (entry != nullptr && entry->kind == Snapshot::Kind::kFile) {
    if (entry->is_source || path == config.project / config::kFileName) return;
    was_modified = entry->change_time != platform::status_of(path).changed;
  }
  const std::string key = reader.make_path_key(InputKind::kFile, path);
  inputs[key] = was_modified ? kModifiedDuringJob : reader.get_state(key);
}

/// Whether `path` belongs to the machine or to cukiln, whose files are no part of a change.
bool is_installed_file(const Session& session, const Snapshot& snapshot, const fs::path& path) {
  if (is_within(path, session.workspace.root()) || is_within(path, platform::home())) return true;
  if (is_within(path, snapshot.root)) return false;
  return kWindows || (session.toolkit && is_within(path, session.toolkit->root)) ||
         starts_with_any(path.native(), {"/usr/", "/opt/", "/lib", "/bin/", "/etc/", "/dev/",
                                         "/proc/", "/sys/", "/nix/"});
}

/// Returns the variables that the job's scripts and the project's build files refer to.
std::set<std::string> find_script_variables(const Session& session, const BuildTree& tree) {
  const config::Build& table = session.config.build(session.job.name);
  const std::string scripts =
      table.run.on(session.job.platform) + "\n" + join(table.setup.on(session.job.platform), "\n");
  std::set<std::string> names;
  project::find_variable_references("", scripts, names);
  for (const auto& [name, entry] : tree.get_snapshot().entries) {
    const std::string_view filename = std::string_view(name).substr(name.rfind('/') + 1);
    const bool is_named_script =
        (name.ends_with(".sh") || name.ends_with(".py")) && scripts.contains(filename);
    if (entry.is_source &&
        (is_named_script || (table.kind != "cmake" && project::is_build_file(name)))) {
      project::find_variable_references(
          name, read_if_present(tree.get_snapshot().root / name).value_or(""), names);
    }
  }
  return names;
}

}  // namespace

project::InputStates collect_copy_inputs(const config::Config& config, const Snapshot& snapshot,
                                         const project::SourceCopy& copy) {
  project::InputReader reader(config);
  project::InputStates inputs;
  const project::SourceCopy::Reads reads = copy.list_reads();
  for (const fs::path& file : reads.files) {
    add_read_file(config, snapshot, file, /*was_modified=*/false, reader, inputs);
  }
  for (const fs::path& target : reads.links) reader.add_path(inputs, InputKind::kCode, target);
  return inputs;
}

void collect_build_inputs(const Session& session, const BuildTree& tree, Products& products) {
  const config::Config& config = session.config;
  const Snapshot& snapshot = tree.get_snapshot();
  const ObservedReads& observed = products.observed;
  project::InputStates& inputs = products.inputs;
  if (tree.get_copy() != nullptr)
    inputs.merge(collect_copy_inputs(config, snapshot, *tree.get_copy()));

  project::InputReader reader(config);
  const auto to_original = [&](const std::string& path) {
    std::error_code error;
    const fs::path normal =
        path.contains("/.")
            ? fs::weakly_canonical(fs::path(path).parent_path(), error) / fs::path(path).filename()
            : fs::path(path);
    return project::to_checkout_path(normal, session.workspace, snapshot.root);
  };
  for (const std::string& file : observed.files) {
    if (const Snapshot::Entry* entry = find_entry(snapshot, file);
        entry != nullptr && entry->is_source && entry->kind == Snapshot::Kind::kFile) {
      continue;
    }
    if (file.starts_with("/usr/") && !snapshot.root.native().starts_with("/usr/")) continue;
    if (const fs::path path = to_original(file); !is_installed_file(session, snapshot, path)) {
      add_read_file(config, snapshot, path, observed.modified_files.contains(file), reader, inputs);
    }
  }
  for (const auto& [kind, paths] : {std::pair{InputKind::kExistence, &observed.probes},
                                    {InputKind::kPattern, &observed.globs}}) {
    for (const std::string& text : *paths) {
      const fs::path path = to_original(text);
      if (is_within(path, snapshot.root) && !is_installed_file(session, snapshot, path)) {
        reader.add_path(inputs, kind, path);
      }
    }
  }
  reader.add_input(inputs, InputKind::kIgnoredCode, "");

  std::set<std::string> variables = find_script_variables(session, tree);
  variables.insert_range(observed.variables);
  variables.insert_range(project::get_toolchain_variables());
  const config::Variables configured = config.build(session.job.name).env.on(session.job.platform);
  for (const std::string& name : variables) {
    if (!configured.contains(name) && !std::ranges::contains(config.secrets, name)) {
      reader.add_input(inputs, InputKind::kVariable, name);
    }
  }
}

}  // namespace cukiln::build
