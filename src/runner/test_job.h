// Running one test job of a bundle.
#pragma once
#include <cstddef>
#include <functional>
#include <string>

#include "runner/results.h"
#include "toolkit/toolkit.h"

namespace cukiln::bundle {
struct Bundle;
struct TestJob;
}  // namespace cukiln::bundle

namespace cukiln::runner {

/// What happens during a job. Calls come from many threads, but one at a time.
class Listener {
 public:
  virtual ~Listener() = default;
  virtual void job_started(const JobResult& job, std::size_t test_count) = 0;
  /// `running` names the tests that are under way.
  virtual void progressed(std::size_t finished, const Strings& running) = 0;
  virtual void case_finished(const CaseResult& result) = 0;
};

struct Shard {
  std::size_t index = 1;  ///< From 1.
  std::size_t count = 1;
};

struct Options {
  fs::path archive;  ///< Named in the command that reproduces a failure.
  Strings only;      ///< If any, the exact names of the tests to run.
  Shard shard;
  fs::path times;            ///< A folder of earlier results, whose times balance the shards.
  std::size_t jobs = 0;      ///< Test processes at once; 0 picks a number.
  toolkit::Request toolkit;  ///< Where tools come from; the job supplies the version.
  bool measuring = false;    ///< For a new baseline: no reuse, no sharing and no comparing.
};

/// False for a host-only job, and for one that takes no GPU if all its tests can be reused.
bool always_takes_gpu(const bundle::TestJob& job);

/// Runs a test job, and returns its result with the bundle's fingerprint; storing and printing it
/// are left to the caller. Probes the GPU if it is needed. Throws only platform::Interrupted.
JobResult run_test_job(const bundle::Bundle& bundle, const std::string& job_id,
                       const Options& options, Listener& listener);

}  // namespace cukiln::runner
