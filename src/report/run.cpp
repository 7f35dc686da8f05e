#include "report/run.h"

#include <algorithm>
#include <ranges>

#include "base/glob.h"
#include "cuda/releases.h"
#include "project/sources.h"
#include "report/stored.h"

namespace cukiln::report {
namespace {

using runner::JobResult;

std::vector<fs::path> files_in(const std::vector<fs::path>& places) {
  std::set<fs::path> files;
  for (const fs::path& place : places) {
    if (fs::is_regular_file(place)) files.insert(place);
    if (!fs::is_directory(place)) continue;
    // In a project's folder, other JSON files are no results.
    auto found = expand_glob(place, "**/.cukiln/results/*.json");
    if (found.empty()) found = expand_glob(place, "**/*.json");
    files.insert_range(found);
  }
  return {files.begin(), files.end()};
}

/// Takes apart an id such as "test-unit-linux-64-cuda12.8-h100-memcheck".
plan::Job job_of(const JobResult& result) {
  using enum plan::Kind;
  plan::Job job{.id = result.id, .name = result.id, .mode = result.mode};
  for (const plan::Kind kind : {kBuild, kTest, kCheck, kMerge}) {
    if (plan::kind_name(kind) == result.kind) job.kind = kind;
  }
  if (job.name.starts_with(result.kind + "-")) job.name.erase(0, result.kind.size() + 1);
  if (job.name.ends_with("-" + job.mode)) job.name.resize(job.name.size() - job.mode.size() - 1);
  for (const std::string& platform : cuda::platforms()) {
    const std::size_t at = job.name.find("-" + platform);
    if (at == std::string::npos) continue;
    job.platform = platform;
    for (const std::string& word : split(job.name.substr(at + 1 + platform.size()), '-')) {
      if (word.starts_with("cuda") && cuda::Version::parse(word.substr(4))) {
        job.cuda = word.substr(4);
      } else if (word.starts_with("py3.")) {
        job.python = word.substr(2);
      } else if (!word.empty()) {
        job.runner += (job.runner.empty() ? "" : "-") + word;
      }
    }
    job.name.resize(at);
  }
  return job;
}

void take_without_plan(Run& run, Stored stored) {
  std::set<Digest> fingerprints;
  for (auto& parts : stored.by_job | std::views::values) {
    const plan::Job& job = run.plan.jobs.emplace_back(job_of(parts.front()));
    const Digest source_digest = project::get_source_digest(parts.front().fingerprint);
    fingerprints.insert(source_digest);
    project::FingerprintValidator validator(source_digest);
    run.results.push_back(combine(job, std::move(parts), validator));
  }
  run.notices.emplace_back(
      "No cukiln.toml here plans these jobs, so a job that left no result is not shown. Only "
      "the gate, in the project, tells whether the whole run passed.");
  if (fingerprints.size() > 1) {
    run.notices.push_back(
        fmt("These results are of {} different states of the sources.", fingerprints.size()));
  }
}

void take_by_plan(Run& run, Stored stored, const config::Config& config) {
  std::optional<project::FingerprintValidator> validator(
      std::in_place, project::Sources(config).fingerprint(), config);
  run.stale = std::ranges::all_of(stored.by_job | std::views::values | std::views::join,
                                  [&](const JobResult& result) {
                                    return validator->find_change(result.fingerprint).has_value();
                                  });
  if (run.stale) validator.emplace(project::get_source_digest(stored.newest));
  for (const plan::Job& job : run.plan.jobs) {
    if (job.run) run.results.push_back(combine(job, std::move(stored.by_job[job.id]), *validator));
  }
  run.skipped = excuse_skipped(config.project, *validator, run.results);
}

}  // namespace

Run load_run(const std::vector<fs::path>& places, const std::optional<config::Config>& config,
             const std::string& set) {
  Stored stored = read_results(files_in(places));
  Run run;
  for (const std::string& error : stored.unreadable | std::views::values | std::views::take(10)) {
    run.notices.push_back("Left out: " + error);
  }
  if (config) run.plan = plan::make_plan(*config, {.set = set});
  const auto has_result = [&](const plan::Job& job) { return stored.by_job.contains(job.id); };
  if (stored.by_job.empty()) {
    throw Error({.message = "there is no result in " + join(Strings(std::from_range, places), ", "),
                 .cause = stored.unreadable.empty() ? "" : stored.unreadable.begin()->second,
                 .hint = "`cukiln run` and `cukiln test` leave theirs in .cukiln/results",
                 .exit = Exit::kIncomplete});
  }
  if (std::ranges::any_of(run.plan.jobs, has_result)) {
    run.project = config->project.filename();
    take_by_plan(run, std::move(stored), *config);
  } else {
    run.plan = {};
    take_without_plan(run, std::move(stored));
  }
  return run;
}

}  // namespace cukiln::report
