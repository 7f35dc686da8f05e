// Running a plan's jobs on this machine, one after another, each with all of its cores.
#pragma once
#include <span>
#include <vector>

#include "build/session.h"
#include "platform/file_lock.h"
#include "project/sources.h"
#include "runner/results.h"

namespace cukiln::engines {

struct LocalOptions {
  /// Given a fingerprint, this is one of several workers. Whoever started them holds the project's
  /// lock and has made the bundles that tests need.
  build::Options build;
  bool shares_checkout = false;  ///< A worker reads the checkout of the process that started it.
  bool tests = true;             ///< False only packs the bundles of tests that have no build.
  std::map<std::string, Digest>
      stored;  ///< By build, the key of a bundle that may stand in for it.
};

struct LocalRun {
  std::vector<runner::JobResult> results;
  bool misconfigured = false;  ///< A job failed because of the config.
  Digest fingerprint;          ///< Of the sources; empty if they changed during the run.
};

/// Stores each job's result under .cukiln/results. A failure stops only the jobs that need it.
/// `jobs` are in the plan's order.
LocalRun run_locally(const config::Config& config, const plan::Plan& plan,
                     std::span<const plan::Job> jobs, const LocalOptions& options);

/// The same, for a caller that holds the project's lock.
LocalRun run_under_lock(const config::Config& config, const plan::Plan& plan,
                        std::span<const plan::Job> jobs, const LocalOptions& options);

/// Waits until no other cukiln is at work in the project.
platform::FileLock lock_project(const project::Workspace& workspace);
/// Removes the results of those of `jobs` that are for this platform. A run that is cut short must
/// not leave the last one's to be taken for its own.
void forget_results(const project::Workspace& workspace, std::span<const plan::Job> jobs);
/// Scans the sources again. If they changed, it names them, clears the run's fingerprint and
/// returns false.
bool confirm_sources(project::Sources& sources, LocalRun& run);

}  // namespace cukiln::engines
