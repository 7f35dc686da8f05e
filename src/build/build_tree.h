// Decides how much of a job's build tree can be reused.
//
// Invariant: a job that starts from a kept tree produces what it would produce in a fresh clone. No
// build tool is trusted to detect changes by itself. The tree's record lists the version of every
// file of the snapshot, and `claim` compares that with the current one. Each kind of build then
// discards whatever those changes can have invalidated, by default everything. The record is absent
// while a job runs, so a job that is killed leaves nothing to reuse.
#pragma once
#include "build/session.h"
#include "project/input_state.h"
#include "project/source_copy.h"

namespace cukiln::build {

class BuildTree {
 public:
  /// The differences from the last `commit`. Paths are relative to the snapshot's root.
  struct Changes {
    Strings modified;          ///< Files with another content or mode.
    Strings added_or_removed;  ///< Also links with another target.
    /// Any variable, HEAD or an output of a needed build differs.
    bool has_other_context = false;

    [[nodiscard]] bool is_empty() const {
      return modified.empty() && added_or_removed.empty() && !has_other_context;
    }
  };

  /// `copy` is null for a job that runs in the checkout. `needed_files` are the outputs of the
  /// builds that it needs.
  BuildTree(Session& session, const project::Snapshot& snapshot, const project::SourceCopy* copy,
            std::vector<fs::path> needed_files);

  /// Resets the tree unless it was committed with the same toolkit, archs, `env`, toolchain
  /// variables and `settings`, and otherwise returns the changes since then.
  Changes claim(const Strings& settings);
  /// Empties the tree, and removes what jobs generated among the sources.
  void reset();
  void remove_generated_sources() const;
  /// Declares the tree consistent with the snapshot.
  void commit() const;

  [[nodiscard]] const project::Snapshot& get_snapshot() const { return snapshot_; }
  [[nodiscard]] const project::SourceCopy* get_copy() const { return copy_; }
  /// Returns the snapshot's root as the job sees it.
  [[nodiscard]] fs::path get_source_root() const;

 private:
  [[nodiscard]] Digest compute_settings_digest(const Strings& settings) const;
  [[nodiscard]] Digest compute_context_digest() const;

  Session& session_;
  const project::Snapshot& snapshot_;
  const project::SourceCopy* copy_;
  std::vector<fs::path> needed_files_;
  project::InputStates record_;
};

/// Makes the job's next run start from nothing, as when its sources changed while it ran.
void discard_build_state(const project::Workspace& workspace, const std::string& job_id);

}  // namespace cukiln::build
