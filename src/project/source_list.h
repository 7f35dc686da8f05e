// Lists the source files of a project.
#pragma once
#include <map>
#include <set>
#include <string>

#include "config/config.h"

namespace cukiln::project {

struct Listing {
  /// Absolute path → git's mode and object id; empty for a file that git does not track.
  std::map<std::string, std::string> files;
  std::set<std::string> submodules;  ///< Absolute paths, whether checked out or not.
};

/// Adds the files under `directory` that git does not ignore, or all files where there is no git.
/// Untracked build trees, environments, temporary files and packages are omitted.
void list_directory(const fs::path& directory, Listing& listing);
/// Lists the project, each build's `dir` and `inputs`, and the tests' `files` outside the project.
Listing list_sources(const config::Config& config);

}  // namespace cukiln::project
