#include "report/gate.h"

#include "base/glob.h"
#include "platform/console.h"
#include "report/stored.h"
#include "report/terminal.h"

namespace cukiln::report {

using runner::JobResult;
using runner::Status;

std::vector<JobResult> collect_results(std::span<const plan::Job> jobs, const fs::path& directory,
                                       project::FingerprintValidator& validator,
                                       std::vector<JobResult> fresh_results) {
  std::map<std::string, JobResult> fresh_by_id;
  std::set<fs::path> fresh_files;
  for (JobResult& result : fresh_results) {
    // A job that did not run here may have a result from another machine.
    if (result.status != Status::kNotRun)
      fresh_files.insert(runner::result_path(directory, result.id));
    fresh_by_id[result.id] = std::move(result);
  }
  std::vector<fs::path> files = expand_glob(directory, "*.json");
  std::erase_if(files, [&](const fs::path& file) { return fresh_files.contains(file); });
  Stored stored = read_results(std::move(files));

  std::vector<JobResult> results;
  for (const plan::Job& job : jobs) {
    if (!job.run) continue;
    std::vector<JobResult> parts = std::move(stored.by_job[job.id]);
    if (const auto fresh = fresh_by_id.find(job.id); fresh != fresh_by_id.end()) {
      parts.insert(parts.begin(), std::move(fresh->second));
    } else if (const auto corrupt = stored.unreadable.find(runner::result_path(directory, job.id));
               corrupt != stored.unreadable.end()) {
      results.emplace_back(combine(job, {}, validator)).reason = corrupt->second;
      continue;
    }
    results.push_back(combine(job, std::move(parts), validator));
  }
  return results;
}

std::string Verdict::word() const {
  return exit == Exit::kPassed ? "Passed" : exit == Exit::kIncomplete ? "Incomplete" : "Failed";
}

std::set<std::string> list_advisory_jobs(const plan::Plan& plan) {
  std::set<std::string> ids;
  for (const plan::Job& job : plan.jobs) {
    if (job.advisory) ids.insert(job.id);
  }
  return ids;
}

Verdict evaluate_gate(std::span<const JobResult> results, const GateOptions& options) {
  std::map<Status, std::size_t> counts;
  std::size_t advisory_count = 0;
  bool has_evidence = options.skipped_count > 0 && results.empty();
  for (const JobResult& result : results) {
    has_evidence |= result.status == Status::kPassed || result.status == Status::kFailed;
    if (result.status != Status::kPassed && options.advisory.contains(result.id)) {
      ++advisory_count;
      continue;
    }
    ++counts[result.status];
  }
  Verdict verdict;
  if (counts.contains(Status::kFailed)) {
    verdict.exit = Exit::kFailed;
  } else if (has_evidence && !counts.contains(Status::kBroken) &&
             (options.here || !counts.contains(Status::kNotRun))) {
    verdict.exit = Exit::kPassed;
  }

  Strings parts;
  for (const auto& [status, count] : counts) {
    const bool is_left = status == Status::kNotRun && verdict.exit == Exit::kPassed;
    parts.push_back(fmt("{} {}", count, is_left ? "left for another machine" : to_string(status)));
  }
  if (advisory_count > 0) parts.push_back(fmt("{} advisory did not pass", advisory_count));
  verdict.summary =
      count_of(results.size(), "job") + (parts.empty() ? "" : ": " + join(parts, ", "));
  return verdict;
}

Exit print_gate(std::span<const JobResult> results, const GateOptions& options) {
  const Verdict verdict = evaluate_gate(results, options);
  if (options.skipped_count > 0) {
    console::status("Skipped", count_of(options.skipped_count, "job") +
                                   " that passed before, on the same inputs");
    if (results.empty()) return verdict.exit;
  }
  std::vector<JobResult> shown;
  for (const JobResult& result : results) {
    if (result.status == Status::kPassed) continue;
    shown.emplace_back(result).reason += options.advisory.contains(result.id) ? " (advisory)" : "";
  }
  print_failures(shown);
  using enum console::Tone;
  console::status(verdict.word(), verdict.summary,
                  verdict.exit == Exit::kPassed       ? kGood
                  : verdict.exit == Exit::kIncomplete ? kWarning
                                                      : kBad);
  return verdict.exit;
}

}  // namespace cukiln::report
