// Every file of a checkout that a job may read, with a version that changes when the file does.
//
// Besides the sources, that is the rest of the repository and the files that git ignores. Among the
// ignored files, the products of a build by hand are omitted, so that no job can depend on them.
#pragma once
#include <map>
#include <string>

#include "project/sources.h"

namespace cukiln::project {

struct Snapshot {
  enum class Kind {
    kFile,
    kLink,      ///< A symbolic link.
    kExternal,  ///< An ignored file or directory that is too large to copy, or an environment.
  };
  struct Entry {
    Kind kind = Kind::kFile;
    std::string version;
    bool is_source = false;   ///< The fingerprint covers it whether or not a job reads it.
    bool is_tracked = false;  ///< By git. Without git, every source but a binary counts as tracked.
    platform::FileTime change_time;
  };

  fs::path root;                         ///< The repository's top directory, or else the project.
  std::map<std::string, Entry> entries;  ///< By path relative to `root`.
  Strings
      repositories;  ///< The work trees and submodules, relative to `root`. "" is `root` itself.
};

/// Returns the directory that a snapshot of this project covers.
fs::path find_snapshot_root(const config::Config& config, const Sources& sources);
/// The versions of the sources are those in `sources`. All other files are scanned now.
Snapshot take_snapshot(const config::Config& config, const Sources& sources);
/// Updates the versions of the files that are not sources, and adds none.
Snapshot refresh_snapshot(Snapshot snapshot);
/// Scans the checkout again, and returns the files that are not in `snapshot`. Hidden files that
/// git ignores are omitted, since editors and language servers add those at any time.
Strings list_added_files(const config::Config& config, const Snapshot& snapshot);

}  // namespace cukiln::project
