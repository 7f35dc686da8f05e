// A build's compiles, as its result keeps them.
#pragma once
#include <string>
#include <vector>

#include "runner/results.h"

namespace cukiln::report {

/// What the cache noted of a build that has just ended, passed or not. So that results stay
/// small, a very large build keeps its slowest compiles, and the steps of fewer still.
std::vector<runner::CompileRecord> compiles_of(const fs::path& project,
                                               const fs::path& snapshot_root,
                                               const runner::JobResult& job);

}  // namespace cukiln::report
