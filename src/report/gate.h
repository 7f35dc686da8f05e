// The one verdict: whether every job has a passing result that is current.
#pragma once
#include <set>
#include <span>
#include <vector>

#include "plan/plan.h"
#include "project/fingerprint.h"
#include "runner/results.h"

namespace cukiln::report {

/// Returns one result for each of `jobs` that is planned to run, from the files in `directory`. A
/// job whose result is missing, corrupt, stale or partial counts as not run, with the reason.
/// `fresh_results` are those of the current process, which spare reading their files.
std::vector<runner::JobResult> collect_results(std::span<const plan::Job> jobs,
                                               const fs::path& directory,
                                               project::FingerprintValidator& validator,
                                               std::vector<runner::JobResult> fresh_results = {});

struct GateOptions {
  std::set<std::string> advisory;  ///< The ids of the jobs that never count against.
  bool here = false;               ///< Excuses the jobs that this machine cannot run.
  std::size_t skipped_count = 0;   ///< The jobs that `--since` omitted, which count as passed.
};

struct Verdict {
  Exit exit = Exit::kIncomplete;
  std::string summary;  ///< "5 jobs: 4 passed, 1 failed".

  /// "Passed", "Failed" or "Incomplete".
  [[nodiscard]] std::string word() const;
};

std::set<std::string> list_advisory_jobs(const plan::Plan& plan);
/// Every exit status that depends on results comes from here.
Verdict evaluate_gate(std::span<const runner::JobResult> results, const GateOptions& options);
/// Evaluates the gate, and prints what did not pass and a closing line.
Exit print_gate(std::span<const runner::JobResult> results, const GateOptions& options);

}  // namespace cukiln::report
