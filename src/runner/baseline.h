// Kernel times and metrics from earlier runs, kept in a file of the project.
#pragma once
#include <map>
#include <span>
#include <string>
#include <vector>

#include "runner/results.h"

namespace cukiln::runner {

/// One job's measurements on one model of GPU: by test, kernel and metric, a value from each run.
using Baseline =
    std::map<std::string, std::map<std::string, std::map<std::string, std::vector<double>>>>;

/// Empty if the file has nothing for that job and GPU.
Baseline read_baseline(const fs::path& file, const std::string& job, const std::string& gpu);
/// Stores what several runs of one job measured, and leaves the rest of the file as it is.
void save_baseline(const fs::path& file, std::span<const JobResult> runs);

/// The metrics of a test that are further from the baseline than `tolerance` and its noise allow.
/// A time may be as much lower as it likes.
std::vector<Finding> compare(const Baseline& baseline, const std::string& test,
                             const std::vector<KernelRecord>& kernels, double tolerance);

}  // namespace cukiln::runner
