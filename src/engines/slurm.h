// Running a plan's jobs on a Slurm cluster whose nodes share the project folder.
#pragma once
#include "engines/local.h"

namespace cukiln::engines {

/// As run_locally. Each batch of builds and each test is a Slurm job, which runs `cukiln work` with
/// `forwarded` for its options. An empty `partition` means the cluster's default.
LocalRun run_on_slurm(const config::Config& config, const plan::Plan& plan,
                      std::span<const plan::Job> jobs, LocalOptions options,
                      const std::string& partition, const Strings& forwarded);

}  // namespace cukiln::engines
