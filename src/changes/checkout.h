// What git knows of a project. Paths are relative to the project, and may start with "../".
#pragma once
#include <optional>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "config/config.h"

namespace cukiln::changes {

struct Change {
  std::string path;
  bool listed = false;  ///< It was added or removed, so a listing of its folder differs.
};

/// The working tree, beside one commit.
struct Difference {
  /// Names the commit's sources, with the config, the lock and, as they are now, the toolchain
  /// variables, the declared inputs and tracked files that git does not look at.
  Digest key;
  std::vector<Change> changes;  ///< Sorted. The lock, which is in the key, is not among them.
  bool lock_changed = false;
  std::vector<Change> links;  ///< Every tracked symbolic link, changed or not. Sorted.
};

class Checkout {
 public:
  /// Nothing without git, or outside a repository with a commit.
  static std::optional<Checkout> find(const config::Config& config);

  /// Of `ref` and HEAD. Empty if the history at hand has none; throws if `ref` names nothing.
  [[nodiscard]] std::string merge_base(const std::string& ref) const;
  [[nodiscard]] Difference since(const std::string& commit) const;
  /// Beside HEAD, unless something differs from it.
  [[nodiscard]] std::optional<Difference> if_clean() const;
  [[nodiscard]] std::unordered_set<std::string> tracked() const;
  /// Nothing for a file outside the repository, or in git's or cukiln's own folder.
  [[nodiscard]] std::optional<std::string> name_of(const fs::path& file) const;

  const config::Config& config;
  fs::path top;
  bool shallow = false;

  /// Returns the files that the config names as inputs, and that git ignores or has no view of.
  [[nodiscard]] std::set<std::string> unseen_inputs() const;

 private:
  [[nodiscard]] Difference complete(const std::string& commit, std::vector<Change> changes) const;
  [[nodiscard]] std::string from_top(const std::string& path) const;
};

}  // namespace cukiln::changes
