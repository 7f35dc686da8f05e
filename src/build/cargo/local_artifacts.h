// Cargo reruns a build script only for the files that it declares, and never empties its OUT_DIR.
// So the artifacts of the project's own packages are removed after any change but an edit to Rust
// code. Those of registry and git dependencies are immutable, and stay.
#pragma once
#include "build/build_tree.h"

namespace cukiln::build {

/// Whether Cargo's own dependency tracking covers all of `changes`.
bool can_cargo_detect(const BuildTree::Changes& changes, const project::Snapshot& snapshot);
/// Records the artifacts that Cargo's JSON `messages` name.
void record_local_artifacts(const Session& session, std::string_view messages);
void remove_local_artifacts(const Session& session);

}  // namespace cukiln::build
