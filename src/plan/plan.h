// The jobs that a config stands for. Pure: no file, network or process.
#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "config/config.h"
#include "platform/system.h"

namespace cukiln::plan {

enum class Kind { kBuild, kTest, kCheck, kMerge };

/// "build", "test", "check" or "merge".
std::string_view kind_name(Kind kind);

struct Job {
  std::string id;  ///< Unique, and safe as a file name: "build-kernels-linux-64-cuda12.8".
  Kind kind = Kind::kBuild;
  std::string name;  ///< Of its table; a merge has its build's.
  std::string platform;
  /// As written. Empty for the installed toolkit, and where there is no toolkit. A test has its
  /// build's, unless it names its own.
  std::string cuda;
  bool needs_toolkit = false;  ///< A build without `cuda = false`.
  Strings archs;               ///< As CMake spells them. Empty leaves the choice to the project.
  std::string python;          ///< "3.12", "3.14t", or empty.
  config::Variables axes;      ///< The user's own; each is a placeholder too.
  std::string mode;            ///< Of a test: "plain", "memcheck" and so on.
  std::string runner;          ///< Of a test, if it has one.
  bool gpu = false;            ///< A test that needs a GPU.
  std::string build;           ///< Of a test: the id of the build or merge whose bundle it runs.
  bool advisory = false;       ///< Its failure is shown, and does not fail the gate.
  Strings needs;               ///< Ids of earlier jobs; they all run if this one does.
  bool run = true;
  std::string reason;  ///< Why it does not run; after `--since`, also why it does.
};

struct Plan {
  std::vector<Job> jobs;  ///< Each comes after those that it needs.

  /// Throws if there is none.
  [[nodiscard]] const Job& job(std::string_view id) const;
};

struct Options {
  std::string set;                                        ///< `--set NAME`; empty runs every cell.
  std::string host_platform = platform::host_platform();  ///< For jobs that name no platform.
};

/// One test job for each build cell, mode and runner. A merge job needs one build for each CUDA
/// major; where a platform has one major only there is no merge job, and tests take the build.
/// Throws with Exit::kUsage for code that a toolkit cannot build or a runner cannot run.
Plan make_plan(const config::Config& config, const Options& options = {});

/// The jobs that the words of a command line name, with all that they need, in the plan's order.
/// A word is an id, a table's name, a kind, or a pattern with `*` on ids. No words means all jobs.
/// Throws with Exit::kUsage for a word that names none.
std::vector<Job> select(const Plan& plan, const Strings& words);

/// The document that `plan --json` prints.
std::string to_json(const Plan& plan);
/// The table that `plan` prints.
std::string to_table(const Plan& plan);

}  // namespace cukiln::plan
