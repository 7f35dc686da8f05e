#include "build/cargo/local_artifacts.h"

#include <algorithm>

#include "base/glob.h"
#include "base/json.h"

namespace cukiln::build {
namespace {

// The record maps the path of an artifact, or of a script's run directory, to one of these.
constexpr auto kLocal = "local";
constexpr auto kDependency = "dependency";

fs::path get_record_path(const Session& session) { return session.tree / "cukiln-artifacts"; }

project::InputStates load_record(const Session& session) {
  return project::parse_inputs(read_if_present(get_record_path(session)).value_or(""));
}

}  // namespace

bool can_cargo_detect(const BuildTree::Changes& changes, const project::Snapshot& snapshot) {
  // An untracked file's copy has an old modification time.
  return !changes.has_other_context && changes.added_or_removed.empty() &&
         std::ranges::all_of(changes.modified, [&](const std::string& name) {
           const bool is_script = name.ends_with("build.rs") || ("/" + name).contains("/build/");
           return name.ends_with(".rs") && !is_script && snapshot.entries.at(name).is_tracked;
         });
}

void record_local_artifacts(const Session& session, std::string_view messages) {
  project::InputStates record = load_record(session);
  for (const std::string_view line : lines(messages)) {
    if (!line.starts_with(R"({"reason":")")) continue;
    const Json message = Json::parse(line, nullptr, false);
    if (!message.is_object()) continue;
    const bool is_local = message.value("package_id", "").contains("path+file:");
    if (message.contains("out_dir")) {
      // Cargo keeps its record of the run beside OUT_DIR.
      record[fs::path(message.value("out_dir", "")).parent_path()] =
          is_local ? kLocal : kDependency;
    } else if (is_local) {
      for (const std::string& file : message.value("filenames", Strings()))
        record[fs::path(file)] = kLocal;
    }
  }
  update_file(get_record_path(session), project::serialize_inputs(record));
}

void remove_local_artifacts(const Session& session) {
  project::InputStates record = load_record(session);
  // No message names the directory of a script that failed.
  for (const char* pattern : {"*/build/*/out", "*/*/build/*/out"}) {
    for (const fs::path& directory : expand_glob(session.tree, pattern)) {
      record.try_emplace(directory.parent_path(), kLocal);
    }
  }
  for (const auto& [path, origin] : record) {
    if (origin == kLocal && is_within(path, session.tree)) fs::remove_all(path);
  }
}

}  // namespace cukiln::build
