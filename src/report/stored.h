// The results that lie in files, and what they say of a job.
#pragma once
#include <map>
#include <set>
#include <span>
#include <vector>

#include "base/hash.h"
#include "plan/plan.h"
#include "project/fingerprint.h"
#include "runner/results.h"

namespace cukiln::report {

struct Stored {
  std::map<std::string, std::vector<runner::JobResult>> by_job;  ///< The newest file first.
  std::map<fs::path, std::string> unreadable;                    ///< With the reason.
  Digest newest;  ///< The fingerprint of the newest result.
};

Stored read_results(std::vector<fs::path> files);

/// One result from a job's files. It counts as not run, with the reason, if they are missing,
/// stale or only partial.
runner::JobResult combine(const plan::Job& job, std::vector<runner::JobResult> parts,
                          project::FingerprintValidator& validator);

/// Keeps the ids of the jobs that `--since` left out of a run, in place of the last run's.
void note_skipped(const fs::path& project, const Digest& fingerprint, const Strings& ids);
/// Removes the missing results that such a note excuses, and returns their ids.
std::set<std::string> excuse_skipped(const fs::path& project,
                                     project::FingerprintValidator& validator,
                                     std::vector<runner::JobResult>& results);

}  // namespace cukiln::report
