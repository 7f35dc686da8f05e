// What a build made, in the terms of the machine that built it.
#pragma once
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/json.h"
#include "base/text.h"
#include "compile/wiring.h"
#include "project/input_state.h"
#include "project/source_copy.h"

namespace cukiln::build {

/// One of a build's own tests.
struct Test {
  std::string name;
  Strings argv;  ///< Empty if the build system could not find the program.
  /// By CTest's names, as `ctest --show-only=json-v1` gives the values. WORKING_DIRECTORY is set.
  Json properties = Json::object();
  std::string framework;  ///< "rust" for a binary whose cases are yet to be listed, else empty.
};

/// What a test gets by name.
struct Deliverables {
  std::map<std::string, fs::path> outputs;
  std::vector<fs::path> wheels;  ///< The job's own first, then those of the builds that it needs.
};

/// 0 for an empty version.
inline int major_of(const std::string& version) {
  return parse_number<int>(version.substr(0, version.find('.'))).value_or(0);
}

/// What a build system is known to have read. Paths are absolute, as the job saw them.
struct ObservedReads {
  std::set<std::string> files;
  std::set<std::string> compiled_files;  ///< Those of `files` that the build step read.
  std::set<std::string> modified_files;  ///< Those that changed while they may have been read.
  std::set<std::string> probes;          ///< Paths whose existence mattered.
  std::set<std::string> globs;
  std::set<std::string> variables;
};

struct Products : Deliverables {
  std::vector<Test> tests;
  std::map<int, Deliverables> by_major;  ///< Of a merge: what tests get under each CUDA major.
  std::map<std::string, fs::path> requirements;  ///< By test job: wheels for use with no index.
  std::vector<fs::path> data;                    ///< Other files that its tests may read.
  std::vector<fs::path> library_dirs;  ///< Where its programs' libraries may be, beyond RPATHs.
  std::vector<fs::path> roots;         ///< Its source and build folders.
  std::string cuda;                    ///< The toolkit's version.
  compile::Tally tally;
  bool from_scratch = false;  ///< It started with an empty build tree.
  Strings notes;
  fs::path
      project_copy;  ///< The project in the job's source copy; empty if it ran in the checkout.
  project::GeneratedFiles generated_sources;  ///< What it and the builds that it needs wrote there.
  /// Found after configuring. In the checkout, the build stops there.
  bool writes_among_sources = false;
  ObservedReads observed;
  project::InputStates inputs;  ///< Its own and those of the builds that it needs.
  Strings checkout_paths;       ///< The ways in which a path of the checkout is compiled in.

  /// What a test gets that runs under a CUDA version.
  [[nodiscard]] const Deliverables& under(const std::string& version) const {
    const auto found = by_major.find(major_of(version));
    return found == by_major.end() ? *this : found->second;
  }
};

}  // namespace cukiln::build
