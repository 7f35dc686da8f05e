// Jobs hand each other two folders under $RUNNER_TEMP: `cukiln`, with the plan, and
// `cukiln-results`, with results/ID.json and, for each bundle that was made, built/ID.json.
#include <algorithm>

#include "base/glob.h"
#include "changes/remember.h"
#include "engines/batches.h"
#include "engines/github.h"
#include "engines/github_report.h"
#include "engines/local.h"
#include "platform/console.h"
#include "platform/process.h"
#include "platform/shared_file.h"
#include "report/gate.h"
#include "report/terminal.h"

namespace cukiln::compile {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tally, hits, device_reused, misses, uncached, saved_ms)
}  // namespace cukiln::compile

namespace cukiln::engines {
namespace {

using platform::variable;
using runner::JobResult;
using runner::Status;

fs::path temporary(const char* name) { return fs::path(variable("RUNNER_TEMP")) / name; }
fs::path plan_file() { return temporary("cukiln") / "plan.json"; }
fs::path results_folder() { return temporary("cukiln-results") / "results"; }
fs::path built_file(const std::string& id) {
  return runner::result_path(temporary("cukiln-results") / "built", id);
}

void set_output(const char* name, const Json& value) {
  platform::append_to_shared_file(variable("GITHUB_OUTPUT"), fmt("{}={}\n", name, value.dump()));
}

/// Only GitHub's cache carries over, so a pull request leaves nothing on a machine that lasts.
void use_own_home(const config::Config& config, const char* size) {
  platform::Environment env = platform::environment();
  env["CUKILN_HOME"] = temporary("cukiln-home");
  if (!config.cache_size) env.try_emplace("CUKILN_CACHE_SIZE", size);
  platform::set_environment(env);
  fs::create_directories(store::cache_folder());
}

void annotate(const GithubPlan& handed, const JobResult& result, std::string_view log = "") {
  console::print(annotations(result, log, handed.advisory.contains(result.id),
                             {variable("GITHUB_WORKSPACE"), handed.checkout}));
}

/// Returns the exit status of one job of the workflow. Only the gate's tells whether anything ran.
Exit evaluate_step(const GithubPlan& handed, std::span<const JobResult> results) {
  const auto is_advisory = [&](const JobResult& result) {
    return handed.advisory.contains(result.id);
  };
  if (std::ranges::all_of(results, is_advisory)) return Exit::kPassed;
  return report::evaluate_gate(results, {.advisory = handed.advisory}).exit;
}

Exit plan_step() {
  const config::Config config = config::load();
  use_own_home(config, "200M");
  const GithubPlan handed = plan_for_github(config);
  save_plan(plan_file(), handed);
  Json matrix = Json::array();
  for (const Leg& leg : handed.builds | std::views::values) matrix.push_back(leg.matrix);
  set_output("builds", matrix);
  return Exit::kPassed;
}

Exit build_step() {
  const config::Config config = config::load();
  use_own_home(config, "2G");
  const GithubPlan handed = load_plan(plan_file());
  const plan::Plan plan = handed.whole(config);
  const project::Workspace workspace{config.project};
  Jobs jobs;
  for (const std::string& id : handed.builds.at(variable("CUKILN_JOB")).jobs)
    jobs.push_back(plan.job(id));
  const LocalRun run = run_locally(config, plan, jobs,
                                   {.build = {.fingerprint = handed.fingerprint},
                                    .tests = false,
                                    .stored = handed.narrowing.stored});

  Strings to_learn;
  for (const JobResult& result : run.results) {
    const plan::Kind kind = plan.job(result.id).kind;
    if (result.status == Status::kPassed && config.github.since &&
        (kind == plan::Kind::kBuild || kind == plan::Kind::kMerge) &&
        !handed.narrowing.skipped.contains(result.id)) {
      to_learn.push_back(result.id);
    }
  }
  const changes::Learned learned = changes::learn(config, plan, to_learn);
  bool bundled = false;
  bool compiled = !learned.empty();
  for (const JobResult& result : run.results) {
    const plan::Job& job = plan.job(result.id);
    if (result.status != Status::kPassed) {
      annotate(handed, result, read_if_present(workspace.log(job.id)).value_or(""));
    }
    const compile::Tally tally = compile::read_tally(workspace.state() / job.id / "tally");
    compiled = compiled || tally.compiles() > tally.hits;
    if (job.kind != plan::Kind::kTest) {
      runner::write_result(results_folder(), result);
    } else if (result.status != Status::kPassed) {
      runner::write_result(results_folder(), result_after(job, result));
    }
    if (result.status != Status::kPassed || job.kind == plan::Kind::kCheck) continue;
    Json built = {{"tally", tally}};
    if (learned.contains(job.id)) built["inputs"] = learned.at(job.id);
    replace_file(built_file(job.id), dump_json(built));
    bundled = true;
  }
  if (bundled) set_output("bundled", true);
  if (compiled) set_output("compiled", true);
  return evaluate_step(handed, run.results);
}

Exit select_step() {
  Json matrix = Json::array();
  const GithubPlan handed = load_plan(plan_file());
  for (const Leg& leg : handed.tests | std::views::values) {
    if (fs::exists(built_file(leg.bundle))) matrix.push_back(leg.matrix);
  }
  set_output("tests", matrix);
  return Exit::kPassed;
}

Exit test_step() {
  const GithubPlan handed = load_plan(plan_file());
  const Leg& leg = handed.tests.at(variable("CUKILN_JOB"));
  const project::Workspace workspace;
  fs::remove_all(workspace.results());  // With no checkout, nothing has cleaned this folder.
  Strings argv = {platform::own_executable(), "test", workspace.bundle(leg.bundle)};
  for (const std::string& id : leg.jobs) argv.append_range(Strings{"--job", id});
  platform::run({.argv = argv, .merge_stderr = true, .on_out = console::log});
  std::vector<JobResult> results;
  for (const std::string& id : leg.jobs) {
    const fs::path file = runner::result_path(workspace.results(), id);
    results.push_back(fs::exists(file)
                          ? runner::read_result(file)
                          : result_for({.id = id, .kind = plan::Kind::kTest}, handed.fingerprint,
                                       Status::kBroken, "`cukiln test` left no result"));
    runner::write_result(results_folder(), results.back());
    annotate(handed, results.back());
  }
  return evaluate_step(handed, results);
}

Exit gate_step() {
  const config::Config config = config::load();
  use_own_home(config, "200M");
  const GithubPlan handed = load_plan(plan_file());
  if (handed.stopped) {
    throw Error({.message = fmt("nothing was run, since the title holds {}", handed.marker),
                 .hint = "remove the marker, and push again",
                 .exit = Exit::kIncomplete});
  }
  const plan::Plan plan = handed.narrowed(config);
  project::FingerprintValidator validator(handed.fingerprint);
  const auto results = report::collect_results(plan.jobs, results_folder(), validator);
  Exit exit = report::print_gate(results, {.advisory = report::list_advisory_jobs(plan),
                                           .skipped_count = handed.narrowing.skipped.size()});
  // One of the user's own steps may have failed, or a re-run been cancelled after a pass.
  const std::string needs = variable("CUKILN_NEEDS");
  const bool disturbed = needs.contains("failure") || needs.contains("cancelled");
  // A result is written before those steps, and a recorded job would not run them again.
  const bool steps_follow = !config.github.build.after.empty() || !config.github.test.after.empty();
  if (exit == Exit::kPassed && disturbed) {
    console::status("Incomplete", "a job of the workflow failed or was cancelled",
                    console::Tone::kBad);
    exit = Exit::kIncomplete;
  } else if (config.github.since && !(disturbed && steps_follow)) {
    changes::remember(config, plan, results, handed.narrowing, [](const Strings& ids) {
      changes::Learned learned;
      for (const std::string& id : ids) {
        const Json built = read_json(built_file(id));
        if (built.contains("inputs")) learned[id] = built.at("inputs");
      }
      return learned;
    });
  }
  std::map<std::string, compile::Tally> tallies;
  for (const plan::Job& job : plan.jobs) {
    if (fs::exists(built_file(job.id))) tallies[job.id] = read_json(built_file(job.id)).at("tally");
  }
  platform::append_to_shared_file(variable("GITHUB_STEP_SUMMARY"),
                                  step_summary(plan, handed, results, tallies, exit));
  return exit;
}

}  // namespace

Exit run_github_step(const std::string& step) {
  static const std::map<std::string, Exit (*)()> kSteps = {{"plan", plan_step},
                                                           {"build", build_step},
                                                           {"select", select_step},
                                                           {"test", test_step},
                                                           {"gate", gate_step}};
  if (!kSteps.contains(step) || variable("RUNNER_TEMP").empty()) {
    config::reject("", "this command is for the workflow that `cukiln github` writes",
                   "run `cukiln github`, and commit the file");
  }
  return kSteps.at(step)();
}

}  // namespace cukiln::engines
