// The content of a project's source files at one moment.
#pragma once
#include <map>
#include <set>
#include <string>

#include "base/hash.h"
#include "config/config.h"
#include "platform/file_status.h"

namespace cukiln::project {

class Sources {
 public:
  struct File {
    std::string stamp;
    std::string tracked;  ///< git's mode and object id; empty if the file is untracked.
    Digest digest;        ///< Of the content, the executable bit and the link target.
    /// What the fingerprint takes for it: `digest`, except for files that cukiln wrote. Empty if
    /// the file is not part of the fingerprint.
    Digest counts_as;
    bool is_link = false;
    bool is_native = false;          ///< It is a program or a library.
    bool is_log = false;             ///< cukiln's own output was redirected to it.
    bool uses_own_path = false;      ///< It uses `__FILE__` other than to report a source location.
    platform::FileTime change_time;  ///< At the last scan. It is not saved.
  };
  using Files = std::map<std::string, File>;  ///< By path relative to the project.

  /// Scans the project. Reads only the files that changed since the last `save`.
  explicit Sources(const config::Config& config);

  /// Returns the digest of the config and the sources. It is equal in every checkout of a commit.
  [[nodiscard]] Digest fingerprint() const;
  [[nodiscard]] bool contains(const fs::path& file) const;
  /// Whether `file` is part of the fingerprint.
  [[nodiscard]] bool counts(const fs::path& file) const;
  [[nodiscard]] bool has_any_in(const fs::path& directory) const;
  [[nodiscard]] const Files& get_files() const { return files_; }
  /// Returns the absolute paths of the submodules.
  [[nodiscard]] const std::set<std::string>& get_submodules() const { return submodules_; }
  /// Returns the sources that differ between the last `save` and this scan.
  [[nodiscard]] const Strings& changed() const { return changed_; }

  /// Scans again, and returns the sources that differ from the previous scan. A cukiln.lock that
  /// has appeared is cukiln's own, and does not count until someone edits it or git tracks it.
  Strings find_changes();
  void save() const;

 private:
  [[nodiscard]] Files scan_files(const Files& known);
  [[nodiscard]] std::string get_name(const fs::path& file) const;

  const config::Config& config_;
  std::set<std::string> submodules_;
  Files files_;
  Strings changed_;
};

/// Returns "a, b, c, d, e and 2 more".
std::string summarize_names(const Strings& names);

}  // namespace cukiln::project
