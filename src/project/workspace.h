// The layout of a project's .cukiln directory.
#pragma once
#include <string>

#include "base/files.h"

namespace cukiln::project {

struct Workspace {
  fs::path project;

  [[nodiscard]] fs::path root() const { return project / ".cukiln"; }
  [[nodiscard]] fs::path results() const { return root() / "results"; }
  [[nodiscard]] fs::path bundles() const { return root() / "bundles"; }
  [[nodiscard]] fs::path bundle(const std::string& id) const {
    return bundles() / (id + ".tar.zst");
  }
  [[nodiscard]] fs::path tree(const std::string& id) const { return root() / "build" / id; }
  /// Contains one source copy per job, named by the job's id.
  [[nodiscard]] fs::path source_copies() const { return root() / "sources"; }
  [[nodiscard]] fs::path wheels(const std::string& id) const { return root() / "wheels" / id; }
  [[nodiscard]] fs::path log(const std::string& id) const {
    return root() / "logs" / (id + ".log");
  }
  /// Stamps, locks and generated helpers.
  [[nodiscard]] fs::path state() const { return root() / "state"; }

  /// Creates the directory, and keeps it out of git. The pattern is anchored because linters such
  /// as ruff apply a parent's `*` to the files of a source copy, and would then check none.
  void create() const { update_file(root() / ".gitignore", "/*\n"); }
};

}  // namespace cukiln::project
