#include "runner/results.h"

#include <algorithm>
#include <set>

#include "base/json.h"

namespace cukiln::runner {
namespace {
constexpr int kFormat = 1;
}  // namespace

// An unknown word is read as the first of each list, so none of those may be a pass.
NLOHMANN_JSON_SERIALIZE_ENUM(Status, {{Status::kFailed, "failed"},
                                      {Status::kPassed, "passed"},
                                      {Status::kNotRun, "not run"},
                                      {Status::kBroken, "broken"}})
NLOHMANN_JSON_SERIALIZE_ENUM(CaseStatus, {{CaseStatus::kFailed, "failed"},
                                          {CaseStatus::kPassed, "passed"},
                                          {CaseStatus::kSkipped, "skipped"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Gpus::State, {{Gpus::State::kNone, "none"},
                                           {Gpus::State::kUnusable, "unusable"},
                                           {Gpus::State::kUsable, "usable"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Finding, what, kernel, place)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(KernelRecord, name, launches, metrics)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(CaseResult, name, status, seconds, message, output,
                                                reproduce, forgiven, attempts, flaky,
                                                order_dependent, reused, findings, kernels)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Device, name, sm, memory, free_memory, exclusive)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Gpus, state, reason, driver, library, cuda, devices)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(CompileStep, name, start, seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(CompileRecord, source, outcome, reason, start,
                                                seconds, steps)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(JobResult, id, kind, fingerprint, status, reason,
                                                hint, output, seconds, notes, mode, shard, split,
                                                partial, gpus, gpu_work, cases, kernels,
                                                kernel_count, unlaunched_kernels, compiles,
                                                max_skipped_count)

std::string to_string(Status status) { return Json(status); }

std::string to_string(const Finding& finding) {
  return finding.what + (finding.kernel.empty() ? "" : ", in " + finding.kernel) +
         (finding.place.empty() ? "" : " at " + finding.place);
}

std::string to_json_text(const JobResult& result) {
  Json document = result;
  document["format"] = kFormat;
  return dump_json(document);
}

std::string to_json_text(const Gpus& gpus) { return dump_json(gpus); }

Gpus parse_gpus(std::string_view text) { return parse_json(text, "the GPU probe's answer"); }

JobResult read_result(const fs::path& file) { return parse_result(read_file(file), file.string()); }

JobResult parse_result(std::string_view text, const std::string& source) {
  const Json document = parse_json(text, source);
  try {
    if (document.at("format").get<double>() > kFormat) {
      throw Error({.message = fmt("{} was written by a newer cukiln", source),
                   .hint = "upgrade cukiln, or run the job again with this one"});
    }
    return document.get<JobResult>();
  } catch (const Json::exception& error) {
    throw Error({.message = fmt("{} is not a job's result", source), .cause = error.what()});
  }
}

fs::path result_path(const fs::path& folder, const std::string& job_id) {
  std::string name;
  for (const char letter : job_id) {
    const bool reserved = std::string_view(R"(%/\:*?"<>|)").contains(letter);
    name += reserved ? fmt("%{:02X}", int{letter}) : std::string(1, letter);
  }
  return folder / (name + ".json");
}

void write_result(const fs::path& folder, const JobResult& result) {
  std::string name = result.id;
  if (!result.shard.empty()) name += ".shard-" + replace_all(result.shard, "/", "-of-");
  if (result.partial) name += ".partial";
  replace_file(result_path(folder, name), to_json_text(result));
}

JobResult merge_shards(std::span<const JobResult> shards) {
  const auto count_in = [](const JobResult& part) {
    return part.shard.substr(part.shard.find('/') + 1);
  };
  const JobResult& first = shards.front();
  std::map<std::string, const JobResult*> present;
  for (const JobResult& shard : shards) {
    if (shard.split == first.split && shard.fingerprint == first.fingerprint &&
        count_in(shard) == count_in(first))
      present.emplace(shard.shard, &shard);
  }
  JobResult whole = first;
  whole.cases.clear();
  for (const auto& [name, shard] : present) {
    whole.cases.append_range(shard->cases);
    if (shard == &first) continue;
    whole.seconds += shard->seconds;
    whole.partial |= shard->partial;
    whole.notes.append_range(shard->notes);
    whole.kernels.append_range(shard->kernels);
    const std::set<std::string_view> unlaunched(std::from_range, shard->unlaunched_kernels);
    std::erase_if(whole.unlaunched_kernels,
                  [&](const std::string& kernel) { return !unlaunched.contains(kernel); });
    if (shard->status == Status::kPassed || whole.status == Status::kFailed) continue;
    whole.status = shard->status;
    whole.reason = shard->reason;
  }
  if (whole.status == Status::kPassed && count_in(first) != std::to_string(present.size())) {
    whole.status = Status::kNotRun;
    whole.reason = fmt("only {} of {} shards ran on one division of the tests", present.size(),
                       count_in(first));
    whole.hint = "run every shard, each with the same `--times`";
  }
  const auto skipped_count =
      std::ranges::count(whole.cases, CaseStatus::kSkipped, &CaseResult::status);
  if (whole.status == Status::kPassed && whole.max_skipped_count >= 0 &&
      skipped_count > whole.max_skipped_count) {
    whole.status = Status::kFailed;
    whole.reason = fmt("the shards skipped {}, and `max_skipped` is {}",
                       count_of(skipped_count, "test"), whole.max_skipped_count);
  }
  whole.shard.clear();
  return whole;
}

}  // namespace cukiln::runner
