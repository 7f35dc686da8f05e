#include "report/stored.h"

#include <algorithm>

#include "base/parallel.h"
#include "project/workspace.h"

namespace cukiln::report {
namespace {

using runner::JobResult;
using runner::Status;

/// The sources' fingerprint, then one id a line.
fs::path skipped_file(const fs::path& project) {
  return project::Workspace{project}.state() / "skipped";
}

}  // namespace

Stored read_results(std::vector<fs::path> files) {
  struct Read {
    fs::path file;
    fs::file_time_type time;
    JobResult result;
    std::string error;
  };
  std::vector<Read> reads(files.size());
  parallel_for(files.size(), std::min<std::size_t>(platform::core_count(), 8), [&](std::size_t i) {
    Read& read = reads[i];
    read.file = std::move(files[i]);
    try {
      read.result = runner::read_result(read.file);
      read.time = fs::last_write_time(read.file);
    } catch (const std::exception& error) {
      read.error = error.what();
    }
  });
  std::ranges::stable_sort(reads, std::greater(), &Read::time);
  Stored stored;
  for (Read& read : reads) {
    if (!read.error.empty()) {
      stored.unreadable[read.file] = read.error;
    } else if (!read.result.id.empty()) {
      if (stored.by_job.empty()) stored.newest = read.result.fingerprint;
      stored.by_job[read.result.id].push_back(std::move(read.result));
    }
  }
  return stored;
}

JobResult combine(const plan::Job& job, std::vector<JobResult> parts,
                  project::FingerprintValidator& validator) {
  const auto not_run = [&](std::string reason) -> JobResult {
    return {.id = job.id,
            .kind = std::string(plan::kind_name(job.kind)),
            .status = Status::kNotRun,
            .reason = std::move(reason)};
  };
  if (parts.empty()) return not_run("it has no result");
  std::string change;
  std::erase_if(parts, [&](const JobResult& part) {
    const std::optional<std::string> found = validator.find_change(part.fingerprint);
    if (found && change.empty()) change = *found;
    return found.has_value();
  });
  if (parts.empty()) return not_run("its result is stale: " + change);
  const bool has_complete_result = std::ranges::any_of(
      parts, [](const JobResult& part) { return !part.partial && part.status != Status::kNotRun; });
  if (has_complete_result) std::erase_if(parts, [](const JobResult& part) { return part.partial; });
  const auto failed = std::ranges::find(parts, Status::kFailed, &JobResult::status);
  if (failed != parts.end()) {
    if (failed->shard.empty() || failed->partial) return std::move(*failed);
    std::iter_swap(parts.begin(), failed);
    std::erase_if(parts, [](const JobResult& part) { return part.shard.empty(); });
    return runner::merge_shards(parts);
  }
  std::erase_if(parts, [](const JobResult& part) { return part.partial; });
  if (parts.empty()) return not_run("only some of its tests were run");
  // A result may have come from a GPU machine after this one noted that it could not run the job.
  const auto left = [](const JobResult& part) {
    return part.shard.empty() && part.status == Status::kNotRun;
  };
  if (!std::ranges::all_of(parts, left)) std::erase_if(parts, left);
  const auto unsharded = std::ranges::find(parts, "", &JobResult::shard);
  JobResult whole = unsharded != parts.end() ? std::move(*unsharded) : runner::merge_shards(parts);
  if (whole.kind == "test" && whole.status == Status::kPassed &&
      !std::ranges::contains(whole.cases, runner::CaseStatus::kPassed,
                             &runner::CaseResult::status)) {
    whole.status = Status::kFailed;
    whole.reason = "no test passed";
  }
  return whole;
}

void note_skipped(const fs::path& project, const Digest& fingerprint, const Strings& ids) {
  if (ids.empty()) {
    fs::remove(skipped_file(project));
  } else {
    replace_file(skipped_file(project), fingerprint + "\n" + join(ids, "\n"));
  }
}

std::set<std::string> excuse_skipped(const fs::path& project,
                                     project::FingerprintValidator& validator,
                                     std::vector<JobResult>& results) {
  const Strings noted = split(read_if_present(skipped_file(project)).value_or(""), '\n');
  if (noted.empty() || validator.find_change(noted[0])) return {};
  const std::set<std::string> skipped(noted.begin() + 1, noted.end());
  std::set<std::string> excused;
  std::erase_if(results, [&](const JobResult& result) {
    return result.status == Status::kNotRun && skipped.contains(result.id) &&
           excused.insert(result.id).second;
  });
  return excused;
}

}  // namespace cukiln::report
