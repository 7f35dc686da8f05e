#include "build/build_tree.h"

#include "platform/build_host.h"
#include "project/git.h"
#include "project/variables.h"

namespace cukiln::build {
namespace {

// The record maps these two keys to digests, and "/PATH" to each file's kind and version.
constexpr auto kSettingsKey = "settings";
constexpr auto kContextKey = "context";
constexpr auto kRecordName = "tree-record";

}  // namespace

BuildTree::BuildTree(Session& session, const project::Snapshot& snapshot,
                     const project::SourceCopy* copy, std::vector<fs::path> needed_files)
    : session_(session), snapshot_(snapshot), copy_(copy), needed_files_(std::move(needed_files)) {}

Digest BuildTree::compute_settings_digest(const Strings& settings) const {
  const config::Build& table = session_.config.build(session_.job.name);
  const std::string& platform = session_.job.platform;
  Hasher hasher;
  hasher.field(session_.toolkit ? session_.toolkit->identity : "");
  hasher.field(session_.placeholders.at("archs")).field(session_.job.python);
  hasher.field(session_.dir.native()).field(session_.tree.native());
  for (const Strings& values : {table.tools.on(platform), table.setup.on(platform), settings}) {
    for (const std::string& value : values) hasher.field(value);
  }
  for (const auto& [name, value] : table.env.on(platform)) hasher.field(name).field(value);
  for (const Strings& names :
       {project::get_toolchain_variables(), Strings{"PATH", "CMAKE_CUDA_COMPILER_LAUNCHER"}}) {
    for (const std::string& name : names) hasher.field(session_.variable(name));
  }
  return hasher.digest();
}

Digest BuildTree::compute_context_digest() const {
  Hasher hasher;
  for (const auto& [name, value] : session_.env) {
    if (name != "_" && name != "OLDPWD" && name != "SHLVL" && !name.starts_with("GIT_CONFIG_") &&
        name != "CUKILN_REMOTE_SCOPE")
      hasher.field(name).field(value);
  }
  for (const fs::path& file : needed_files_) hasher.field(platform::change_stamp(file));
  // CMake builds have a rule of their own, and are spared these two runs of git.
  if (session_.config.build(session_.job.name).kind != "cmake") {
    hasher.field(project::describe_head(session_.config.project));
  }
  return hasher.digest();
}

BuildTree::Changes BuildTree::claim(const Strings& settings) {
  project::InputStates previous =
      project::parse_inputs(read_if_present(session_.state(kRecordName)).value_or(""));
  fs::remove(session_.state(kRecordName));
  record_ = {{kSettingsKey, compute_settings_digest(settings)},
             {kContextKey, compute_context_digest()}};
  for (const auto& [name, entry] : snapshot_.entries) {
    const bool is_file = entry.kind == project::Snapshot::Kind::kFile;
    record_["/" + name] = (is_file ? "file " : "link ") + entry.version;
  }
  if (previous[kSettingsKey] != record_.at(kSettingsKey) || !fs::exists(session_.tree)) {
    reset();
    return {};
  }

  Changes changes{.has_other_context = previous[kContextKey] != record_.at(kContextKey)};
  for (const auto& [key, version] : record_) {
    const auto before = previous.find(key);
    if (!key.starts_with('/') || (before != previous.end() && before->second == version)) continue;
    const bool is_modified = before != previous.end() && before->second.starts_with("file ") &&
                             version.starts_with("file ");
    (is_modified ? changes.modified : changes.added_or_removed).push_back(key.substr(1));
  }
  for (const auto& [key, version] : previous) {
    if (!record_.contains(key)) changes.added_or_removed.push_back(key.substr(1));
  }
  return changes;
}

void BuildTree::reset() {
  remove_generated_sources();
  fs::remove_all(session_.tree);
  fs::create_directories(session_.tree);
  session_.from_scratch = true;
}

void BuildTree::remove_generated_sources() const {
  if (copy_ != nullptr) copy_->remove_generated_files();
}

void BuildTree::commit() const {
  replace_file(session_.state(kRecordName), project::serialize_inputs(record_));
}

fs::path BuildTree::get_source_root() const {
  return copy_ == nullptr ? snapshot_.root : copy_->get_path(snapshot_.root);
}

void discard_build_state(const project::Workspace& workspace, const std::string& job_id) {
  fs::remove(workspace.state() / job_id / kRecordName);
  project::SourceCopy::discard(workspace, job_id);
}

}  // namespace cukiln::build
