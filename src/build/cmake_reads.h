// What CMake's configure step read, from its trace. CMake itself keeps no note of file(READ),
// file(GLOB) or if(EXISTS), and does not run again when their answers change.
#pragma once
#include <set>
#include <string>

#include "base/files.h"
#include "base/text.h"

namespace cukiln::build {

/// Paths are absolute, and leave out the build tree and CMake's own modules.
struct Reads {
  std::set<std::string> files;
  std::set<std::string> globs;
  std::set<std::string> probes;  ///< Paths whose existence mattered.
  std::set<std::string> names;   ///< File names that were searched for.
  std::string unseen;            ///< Something that may have read other files; empty if nothing.
  std::string stamp;
  std::set<std::string> variables;   ///< The environment variables that the CMake files refer to.
  std::set<std::string> rule_files;  ///< See list_rule_files.
  std::set<std::string>
      artifacts;  ///< The programs and libraries that are linked outside the tree.
  bool runs_git = false;
  /// An opaque command of that step is given a path in the project.
  bool configure_may_read_sources = false;
  bool build_may_read_sources = false;
};

/// Empty if CMakeCache.txt has no such entry.
std::string cache_entry(std::string_view cache, const std::string& name);

/// What to add to the configure command.
Strings trace_arguments(const fs::path& tree);
/// Parses the trace, and removes it. `source_root` contains the project's files, CMake ran in
/// `working_directory`, and `targets` are those to be built.
Reads read_trace(const fs::path& tree, const fs::path& source_root,
                 const fs::path& working_directory, const Strings& targets);
bool reads_changed(const Reads& reads);
void save_reads(const fs::path& tree, const Reads& reads);
Reads load_reads(const fs::path& tree);

}  // namespace cukiln::build
