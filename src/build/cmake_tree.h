// Keeps a CMake build tree between runs only where it gives what a new one would.
//
// CMake never removes what an earlier configure step generated, and Ninja and make compare only the
// modification times of known dependencies. So the tree is reset, and rebuilt from the compiler
// cache, unless each change is one that the build tool provably handles:
//
// - a file that a compiler listed as a dependency was modified, and is newer than the last build;
// - a file that neither CMake, nor a rule, nor a compiler read was modified.
//
// A command that CMake runs may read any file, which rules out the second kind. If it is also given
// a path in the project it may read compiled files: at configure time that rules out the first kind
// too, and at build time its outputs are removed so that it runs again.
#pragma once
#include "build/build_tree.h"
#include "build/cmake_reads.h"
#include "build/products.h"
#include "platform/file_status.h"

namespace cukiln::build {

class CMakeTree {
 public:
  CMakeTree(Session& session, const config::Build& table, BuildTree& tree)
      : session_(session), table_(table), tree_(tree) {}

  /// Runs `setup`, and `command` unless the kept tree is still valid. Returns whether it did.
  bool configure_tree(Strings command);
  /// Returns the programs and libraries that the project links outside its tree.
  [[nodiscard]] const std::set<std::string>& get_external_artifacts() const {
    return reads_.artifacts;
  }
  /// Whether the project links a program or library into its source directory.
  [[nodiscard]] bool has_artifact_among_sources() const;
  /// Runs `command`, and adds the files that the tree was made from to `observed`.
  void build_tree(const Strings& command, ObservedReads& observed);

 private:
  [[nodiscard]] fs::path get_record_path(const std::string& name) const;
  [[nodiscard]] bool can_update(const BuildTree::Changes& changes) const;
  [[nodiscard]] bool are_inputs_current() const;
  [[nodiscard]] Digest compute_context_digest() const;
  void record_inputs(platform::FileTime build_start, ObservedReads& observed) const;

  Session& session_;
  const config::Build& table_;
  BuildTree& tree_;
  project::InputStates stamps_;  ///< Of the inputs at the last build; see `record_inputs`.
  Reads reads_;
};

}  // namespace cukiln::build
