// Test jobs: one for each cell, mode and runner.
#include <algorithm>
#include <set>

#include "cuda/releases.h"
#include "plan/jobs.h"

namespace cukiln::plan {
namespace {

/// A cell to test, and the build job that it gets its code from, if any.
struct Subject {
  Cell cell;
  const Job* build = nullptr;
};

/// The build to test against a CUDA version: that very version's, else the newest of its major,
/// else the newest.
const Job* closest(const std::vector<const Job*>& builds, const std::string& cuda) {
  const cuda::Version wanted = cuda::Version::parse(cuda).value_or(cuda::Version{});
  return std::ranges::max(builds, {}, [&](const Job* job) {
    const cuda::Version version = cuda::Version::parse(job->cuda).value_or(cuda::Version{});
    return std::tuple(job->cuda == cuda, version.major() == wanted.major(), job->run, version);
  });
}

/// A test's own axes pick among the build's cells where the build has them too, and multiply where
/// it does not. `cuda` is the exception: it may name versions that nothing was built with.
std::vector<Subject> subjects_of_build(const std::vector<Job>& builds, const config::Test& test) {
  std::map<config::Variables, std::vector<const Job*>> groups;
  std::vector<config::Variables> order;
  for (const Job& build : builds) {
    config::Variables axes = selectable(build);
    for (const char* name : {"cuda", "job", "kind"}) axes.erase(name);
    if (!groups.contains(axes)) order.push_back(axes);
    groups[axes].push_back(&build);
  }
  const std::vector<Cell> cells =
      expand(test.matrix.axes, test.matrix.include.value_or(config::Selectors{}), {});
  std::vector<Subject> subjects;
  for (const Cell& own : cells) {
    const std::size_t before = subjects.size();
    for (const config::Variables& axes : order) {
      const auto differs = [&](const auto& entry) {
        const auto mine = own.axes.find(entry.first);
        return mine != own.axes.end() && mine->second != entry.second;
      };
      if (std::ranges::any_of(axes, differs)) continue;
      check_job_count(subjects.size(), test.place);
      Cell cell = own;
      cell.axes.insert(axes.begin(), axes.end());
      if (own.axes.contains("cuda")) {
        subjects.push_back({cell, closest(groups[axes], own.at("cuda"))});
        continue;
      }
      for (const Job* build : groups[axes]) {
        cell.axes["cuda"] = build->cuda;
        subjects.push_back({cell, build});
      }
    }
    if (subjects.size() > before) continue;
    // One combination may be excluded from the build; a value that it never has is a mistake.
    for (const auto& [axis, value] : own.axes) {
      if (std::ranges::none_of(order, [&](const config::Variables& axes) {
            return !axes.contains(axis) || axes.at(axis) == value;
          })) {
        config::reject(test.place, fmt("`{}` is not built for {} {}", test.build.text, axis, value),
                       fmt("add it to the build, or remove it from [test.{}]", test.name));
      }
    }
  }
  return subjects;
}

/// Of [matrix], a test with no build takes the Python versions, and the platforms unless its
/// runners give them.
std::vector<Subject> subjects_alone(const Draft& draft, const config::Test& test) {
  const Axes& defaults = draft.config.matrix.axes;
  Axes axes = test.matrix.axes;
  if (defaults.contains("python")) axes.try_emplace("python", defaults.at("python"));
  config::Values platforms;
  for (const config::Runner& runner : draft.config.runners) {
    const bool used = test.runners.empty()
                          ? test.gpu && runner.gpu && !defaults.contains("platform")
                          : std::ranges::contains(test.runners, runner.name, &config::Value::text);
    if (used && !std::ranges::contains(platforms, runner.platform, &config::Value::text)) {
      platforms.push_back({runner.platform, runner.place});
    }
  }
  if (platforms.empty() && defaults.contains("platform")) platforms = defaults.at("platform");
  if (!platforms.empty()) axes.try_emplace("platform", platforms);
  std::vector<Subject> subjects;
  for (Cell& cell : expand(axes, test.matrix.include.value_or(config::Selectors{}), {})) {
    subjects.push_back({std::move(cell)});
  }
  return subjects;
}

/// Those named; for `gpu = true`, all that have a GPU. One empty name if there is none.
Strings runners_for(const config::Config& config, const config::Test& test,
                    const std::string& platform) {
  Strings names;
  for (const config::Runner& runner : config.runners) {
    const bool used = test.runners.empty()
                          ? test.gpu && runner.gpu
                          : std::ranges::contains(test.runners, runner.name, &config::Value::text);
    if (used && runner.platform == platform) names.push_back(runner.name);
  }
  return names.empty() ? Strings{""} : names;
}

void check_runner(const config::Runner& runner, const Job& job, const Job* build) {
  cuda::Verdict verdict;
  if (const auto tested = cuda::Version::parse(job.cuda); tested && runner.driver) {
    verdict = cuda::judge_runtime(*tested, *runner.driver);
  }
  if (verdict.runs() && build != nullptr && runner.gpu) {
    verdict = cuda::judge_targets(build->archs, cuda::Version::parse(build->cuda),
                                  {*runner.gpu, runner.driver});
  }
  if (verdict.runs()) return;
  const std::string version = job.cuda.empty() ? "" : fmt("cuda = \"{}\", ", job.cuda);
  config::reject(runner.place,
                 fmt("runner `{}` cannot run test `{}`{}", runner.name, job.name,
                     job.cuda.empty() ? "" : " with CUDA " + job.cuda),
                 fmt("{}; or give the test `exclude = [{{ {}runner = \"{}\" }}]`", verdict.cure,
                     version, runner.name),
                 verdict.reason);
}

Job job_of(const Draft& draft, const config::Test& test, const Subject& subject) {
  Job job = draft.job_for(Kind::kTest, test.name, subject.cell);
  job.gpu = test.gpu;
  if (const Job* build = subject.build) {
    const auto merge = draft.merged_into.find(build->id);
    job.build = merge == draft.merged_into.end() ? build->id : merge->second;
    job.needs = {job.build};
    job.archs = build->archs;
    job.run = build->run;
    job.reason = build->reason;
  }
  check_availability(job);
  if (job.run && !test.runners.empty() &&
      runners_for(draft.config, test, job.platform)[0].empty()) {
    job.run = false;
    job.reason = fmt("none of its runners is a {} machine", job.platform);
  }
  return job;
}

}  // namespace

void add_tests(Draft& draft, const config::Test& test) {
  const std::vector<Job> builds = draft.builds_of(test.build.text);
  const std::vector<Subject> subjects =
      test.build.text.empty() ? subjects_alone(draft, test) : subjects_of_build(builds, test);
  const config::Matrix matrix = inherit(test.matrix, draft.config.matrix);
  const std::size_t before = draft.jobs.size();
  std::set<std::string> platforms;
  for (const Subject& subject : subjects) {
    Job job = job_of(draft, test, subject);
    platforms.insert(job.platform);
    for (const std::string& runner : runners_for(draft.config, test, job.platform)) {
      for (const std::string& mode : test.modes) {
        job.runner = runner;
        job.mode = mode;
        if (selects(*matrix.exclude, selectable(job))) continue;
        job.advisory = selects(*matrix.advisory, selectable(job)) ||
                       (subject.build != nullptr && subject.build->advisory);
        if (job.run && !runner.empty()) {
          check_runner(draft.config.runner(runner), job, subject.build);
        }
        draft.add(job, test);
      }
    }
  }
  for (const config::Value& name : test.runners) {
    const config::Runner& runner = draft.config.runner(name.text);
    if (platforms.contains(runner.platform)) continue;
    config::reject(name.place, fmt("runner `{}` has nothing of `{}` to run", name.text, test.name),
                   fmt("add \"{}\" to `platform`, or remove the runner here", runner.platform),
                   fmt("it is a {} machine, and no cell is for that platform", runner.platform));
  }
  if (draft.jobs.size() == before) {
    config::reject(test.place, fmt("nothing is left of [test.{}]", test.name),
                   "narrow `exclude`, or remove the test");
  }
}

}  // namespace cukiln::plan
