#include "plan/plan.h"

#include <algorithm>
#include <cctype>
#include <ranges>
#include <set>

#include "base/glob.h"
#include "cuda/releases.h"
#include "plan/jobs.h"

namespace cukiln::plan {
namespace {

std::string file_safe(std::string_view text) {
  std::string safe(text.substr(0, 32));
  std::ranges::replace_if(
      safe, [](unsigned char c) { return std::isalnum(c) == 0 && c != '.' && c != '-'; }, '_');
  return safe;
}

/// Selectors name axes freely, so a misspelt one would silently match nothing.
void check_axis_names(const config::Config& config) {
  std::vector<const config::Matrix*> matrices = {&config.matrix};
  for (const auto& job : config.builds) matrices.push_back(&job.matrix);
  for (const auto& job : config.tests) matrices.push_back(&job.matrix);
  for (const auto& job : config.checks) matrices.push_back(&job.matrix);
  std::set<std::string> axes = {"cuda", "platform", "python"};
  for (const config::Matrix* matrix : matrices) axes.insert_range(matrix->axes | std::views::keys);

  const auto check = [&](const std::optional<config::Selectors>& selectors, Strings known) {
    known.append_range(axes);
    for (const config::Selector& selector : selectors.value_or(config::Selectors{})) {
      for (const auto& [axis, values] : selector.axes) {
        if (std::ranges::contains(known, axis)) continue;
        config::reject(values[0].place, fmt("there is no axis named `{}`", axis),
                       config::suggest(axis, known));
      }
    }
  };
  const Strings of_jobs = {"job", "kind", "mode", "runner"};
  for (const config::Matrix* matrix : matrices) {
    check(matrix->include, {"archs"});
    check(matrix->exclude, of_jobs);
    check(matrix->advisory, of_jobs);
  }
  for (const auto& set : config.sets | std::views::values) check(set, of_jobs);
}

void add_checks(Draft& draft, const config::Check& check) {
  const config::Matrix matrix = inherit(check.matrix, {});
  for (const Cell& cell : expand(matrix.axes, *matrix.include, {})) {
    Job job = draft.job_for(Kind::kCheck, check.name, cell);
    if (selects(*matrix.exclude, selectable(job))) continue;
    job.advisory = selects(*matrix.advisory, selectable(job));
    draft.add(std::move(job), check);
  }
}

/// A value that no job has would make a set run less than its author thinks.
void check_set(std::map<std::string, std::set<std::string>>& values_of_jobs,
               const std::string& name, const config::Selectors& set) {
  if (set.empty()) config::reject("", fmt("the set `{}` is empty", name), "name some cells in it");
  for (const config::Selector& selector : set) {
    for (const auto& [axis, values] : selector.axes) {
      const std::set<std::string>& present = values_of_jobs[axis];
      for (const config::Value& value : values) {
        if (std::ranges::any_of(present,
                                [&](auto& one) { return covers(axis, value.text, one); })) {
          continue;
        }
        config::reject(value.place,
                       fmt("the set `{}` names {} `{}`, which no job has", name, axis, value.text),
                       config::suggest(value.text, {present.begin(), present.end()}));
      }
    }
  }
}

/// An axis that a job lacks does not keep it out, and checks are in every set that names no `job`
/// or `kind`.
bool in_set(const Job& job, config::Selectors set) {
  config::Variables axes = selectable(job);
  if (job.kind == Kind::kCheck) axes.erase("platform");
  for (config::Selector& selector : set) {
    std::erase_if(selector.axes, [&](const auto& entry) { return !axes.contains(entry.first); });
  }
  return selects(set, axes);
}

/// The ids of the jobs that are wanted, and of all that they need.
std::set<std::string> with_needs(const std::vector<Job>& jobs,
                                 const std::function<bool(const Job&)>& wanted) {
  std::set<std::string> ids;
  for (const Job& job : jobs | std::views::reverse) {
    if (!wanted(job) && !ids.contains(job.id)) continue;
    ids.insert(job.id);
    ids.insert_range(job.needs);
  }
  return ids;
}

void apply_set(std::vector<Job>& jobs, const config::Config& config, const std::string& name) {
  if (!config.sets.contains(name)) {
    config::reject("", fmt("there is no set named `{}`", name),
                   config.sets.empty() ? "define it under [matrix.sets]"
                                       : config::suggest(name, config.sets | std::views::keys |
                                                                   std::ranges::to<Strings>()));
  }
  const auto kept = with_needs(
      jobs, [&](const Job& job) { return job.run && in_set(job, config.sets.at(name)); });
  for (Job& job : jobs) {
    if (!job.run || kept.contains(job.id)) continue;
    job.run = false;
    job.reason = fmt("not in the set `{}`", name);
  }
}

}  // namespace

std::string_view kind_name(Kind kind) {
  constexpr std::string_view kNames[] = {"build", "test", "check", "merge"};
  return kNames[static_cast<int>(kind)];
}

config::Variables selectable(const Job& job) {
  config::Variables axes = job.axes;
  axes["job"] = job.name;
  axes["kind"] = kind_name(job.kind);
  axes["platform"] = job.platform;
  if (job.needs_toolkit || !job.cuda.empty()) axes["cuda"] = job.cuda;
  if (!job.python.empty()) axes["python"] = job.python;
  if (!job.mode.empty()) axes["mode"] = job.mode;
  if (!job.runner.empty()) axes["runner"] = job.runner;
  return axes;
}

void check_availability(Job& job) {
  const auto version = cuda::Version::parse(job.cuda);
  if (!job.run || !version) return;
  job.reason = cuda::why_unavailable(*version, job.platform);
  job.run = job.reason.empty();
}

Job Draft::job_for(Kind kind, const std::string& name, const Cell& cell) const {
  Job job{.kind = kind,
          .name = name,
          .platform = cell.at("platform").empty() ? options.host_platform : cell.at("platform"),
          .cuda = cell.at("cuda") == config::kNoCuda ? "" : cell.at("cuda"),
          .python = cell.at("python"),
          .axes = cell.axes};
  for (const char* built_in : {"platform", "cuda", "python"}) job.axes.erase(built_in);
  return job;
}

void check_job_count(std::size_t count, const std::string& place) {
  constexpr std::size_t kMostJobs = 20'000;
  if (count <= kMostJobs) return;
  config::reject(place, fmt("the plan has more than {} jobs", kMostJobs),
                 "use fewer axes, and name the cells that matter with `include`");
}

std::string Draft::add(Job job, const config::JobTable& table) {
  constexpr std::size_t kMostLinks = 200'000;
  check_job_count(jobs.size() + 1, table.place);
  links += job.needs.size();
  if (links > kMostLinks) {
    config::reject(table.place, fmt("the jobs have more than {} needs in all", kMostLinks),
                   "give builds that need each other the same axes, so that each cell needs one");
  }
  Strings words = {std::string(kind_name(job.kind)), job.name};
  if (job.kind != Kind::kCheck || table.matrix.axes.contains("platform")) {
    words.push_back(job.platform);
  }
  if (!job.cuda.empty()) words.push_back("cuda" + job.cuda);
  if (!job.python.empty()) words.push_back("py" + job.python);
  for (const auto& value : job.axes | std::views::values) words.push_back(file_safe(value));
  if (!job.runner.empty()) words.push_back(job.runner);
  if (!job.mode.empty() && job.mode != "plain") words.push_back(job.mode);
  job.id = join(words, "-");
  const auto [first, is_new] = ids.try_emplace(lowercase(job.id), 1);
  for (bool is_free = is_new; !is_free; is_free = ids.try_emplace(lowercase(job.id), 1).second) {
    job.id = fmt("{}-{}", join(words, "-"), ++first->second);
  }
  if (job.kind == Kind::kBuild) builds[job.name].push_back(jobs.size());
  return jobs.emplace_back(std::move(job)).id;
}

std::vector<Job> Draft::builds_of(const std::string& name) const {
  std::vector<Job> found;
  if (!builds.contains(name)) return found;
  for (const std::size_t place : builds.at(name)) found.push_back(jobs[place]);
  return found;
}

const Job& Plan::job(std::string_view id) const {
  const auto found = std::ranges::find(jobs, id, &Job::id);
  if (found == jobs.end()) throw Error(fmt("the plan has no job `{}`", id));
  return *found;
}

Plan make_plan(const config::Config& config, const Options& options) {
  check_axis_names(config);
  Draft draft{config, options};
  for (const config::Check& check : config.checks) add_checks(draft, check);
  add_builds(draft);
  for (const config::Test& test : config.tests) add_tests(draft, test);
  if (draft.jobs.empty()) {
    config::reject(fmt("{}:1", config::kFileName), fmt("{} has no jobs", config::kFileName),
                   "add a table such as [build.main], with `kind = \"cmake\"`");
  }
  std::map<std::string, std::set<std::string>> values_of_jobs;
  for (const Job& job : draft.jobs) {
    for (const auto& [axis, value] : selectable(job)) values_of_jobs[axis].insert(value);
  }
  for (const auto& [name, set] : config.sets) check_set(values_of_jobs, name, set);
  if (!options.set.empty()) apply_set(draft.jobs, config, options.set);
  return {std::move(draft.jobs)};
}

std::vector<Job> select(const Plan& plan, const Strings& words) {
  const auto names = [](const std::string& word, const Job& job) {
    const std::string_view kind = kind_name(job.kind);
    return word == job.name || word == kind || word == fmt("{}.{}", kind, job.name) ||
           glob_matches(word, job.id);
  };
  for (const std::string& word : words) {
    if (std::ranges::any_of(plan.jobs, [&](const Job& job) { return names(word, job); })) continue;
    std::set<std::string> known;
    for (const Job& job : plan.jobs) known.insert(job.name);
    config::reject(
        "", fmt("there is no job named `{}`", word),
        config::suggest(word, {known.begin(), known.end()}) + " (`cukiln plan` lists every id)");
  }
  const auto kept = with_needs(plan.jobs, [&](const Job& job) {
    return words.empty() ||
           std::ranges::any_of(words, [&](auto& word) { return names(word, job); });
  });
  std::vector<Job> jobs = plan.jobs;
  std::erase_if(jobs, [&](const Job& job) { return !kept.contains(job.id); });
  return jobs;
}

}  // namespace cukiln::plan
