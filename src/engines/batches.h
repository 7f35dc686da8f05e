// What the engines that use other machines share.
#pragma once
#include <span>
#include <vector>

#include "plan/plan.h"
#include "runner/results.h"

namespace cukiln::engines {

using Jobs = std::vector<plan::Job>;

/// Throws on Windows: these engines send cukiln itself to their machines, which run Linux.
void require_linux(std::string_view engine);

/// The checks, builds and merges among `jobs`, in batches that each run on one machine. Builds of
/// one platform that need each other hand over files in place, so they share a batch.
std::vector<Jobs> batches_of(std::span<const plan::Job> jobs);

/// The id of the job whose bundle a test runs: its build, or else itself.
inline const std::string& bundle_of(const plan::Job& test) {
  return test.build.empty() ? test.id : test.build;
}

/// For a job that left no result of its own.
runner::JobResult result_for(const plan::Job& job, const Digest& fingerprint, runner::Status status,
                             std::string reason);
/// For a job that could not start, since `need` did not pass.
runner::JobResult result_after(const plan::Job& job, const runner::JobResult& need);

}  // namespace cukiln::engines
