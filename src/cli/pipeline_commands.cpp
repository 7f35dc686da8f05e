#include <algorithm>

#include "build/wheel_merge.h"
#include "bundle/open.h"
#include "changes/remember.h"
#include "cli/command.h"
#include "engines/batches.h"
#include "engines/slurm.h"
#include "engines/ssh.h"
#include "platform/console.h"
#include "project/file_kinds.h"
#include "project/sources.h"
#include "report/gate.h"
#include "report/html/page.h"
#include "report/junit.h"
#include "report/stored.h"

namespace cukiln::cli {
namespace {

using enum Parameter::Kind;

constexpr auto kMergeExample = "cukiln wheel merge *.cu12.whl *.cu13.whl -o dist";
const Parameter kSet = {"--set", kOptional, "Only the cells of this named set"};
const Parameter kJunit = {"--junit", kOptional, "Write the results to this file, as JUnit XML"};

std::vector<Parameter> job_parameters() {
  return {{"JOB", kMany, "An id, a table's name, a kind or a pattern; by default, all"},
          {"--here", kFlag, "Ask only for what this machine can do"},
          {"--since", kOptional, "Skip the jobs that no change since this commit can affect"},
          kSet,
          {"--locked", kFlag, "Refuse a toolkit that cukiln.lock does not pin"},
          {"-j,--jobs", kOptional, "Compiles at once; by default, as cores and memory allow"},
          {"-v,--verbose", kFlag, "Show all output of the builds on a terminal too"},
          kJunit};
}

build::Options build_options(const Arguments& arguments) {
  const auto jobs = parse_number<std::size_t>(arguments.get("-j,--jobs"));
  if (arguments.has("-j,--jobs") && jobs.value_or(0) == 0) {
    throw Error({.message = "`--jobs` takes a whole number above 0", .exit = Exit::kUsage});
  }
  return {.jobs = jobs.value_or(0),
          .verbose = arguments.has("-v,--verbose"),
          .locked = arguments.has("--locked")};
}

struct GateInput {
  std::vector<runner::JobResult> fresh_results;
  changes::Narrowing narrowing;
  std::size_t skipped_count = 0;  ///< The jobs that `--since` omitted from this run.
  bool here = false;
  std::function<changes::Learned(const Strings&)> learn_inputs = [](const Strings&) {
    return changes::Learned();
  };
};

/// The end of `run`, `build` and `gate`: checks each result against the checkout as it is now,
/// records the passes for `--since`, and prints the verdict.
Exit run_gate(const Arguments& arguments, const config::Config& config, const plan::Plan& plan,
              std::span<const plan::Job> jobs, const Digest& source_digest, GateInput input) {
  project::FingerprintValidator validator(source_digest, config);
  // `--here` excuses a job that this machine cannot run, but not one whose result is stale.
  const bool here =
      input.here && std::ranges::none_of(input.fresh_results, [&](const runner::JobResult& result) {
        return validator.find_change(result.fingerprint).has_value();
      });
  auto results = report::collect_results(jobs, project::Workspace{config.project}.results(),
                                         validator, std::move(input.fresh_results));
  const std::size_t skipped_count =
      input.skipped_count + report::excuse_skipped(config.project, validator, results).size();
  changes::remember(config, plan, results, input.narrowing, input.learn_inputs);
  if (arguments.has("--junit")) replace_file(arguments.get("--junit"), report::to_junit(results));
  return report::print_gate(
      results,
      {.advisory = report::list_advisory_jobs(plan), .here = here, .skipped_count = skipped_count});
}

engines::LocalRun run_on_engine(const Arguments& arguments, const config::Config& config,
                                const plan::Plan& plan, const engines::Jobs& jobs,
                                const engines::LocalOptions& options) {
  if (!options.tests || !arguments.has("--on")) {
    return engines::run_locally(config, plan, jobs, options);
  }
  const std::string typed(trim(arguments.get("--on")));
  const std::size_t end = std::min(typed.find("://"), typed.size());
  const std::string engine = lowercase(typed.substr(0, end));
  std::string place = typed.substr(std::min(end + 3, typed.size()));
  if (place.ends_with('/')) place.pop_back();
  if (arguments.has("--here")) {
    config::reject("", "`--here` and `--on` do not go together", "name the jobs to run instead");
  }
  if (engine == "ssh") return engines::run_over_ssh(config, plan, jobs, options, place);
  if (engine != "slurm") {
    config::reject("", fmt("`{}` is not an engine", typed),
                   "write ssh://HOST or slurm://PARTITION");
  }
  Strings forwarded;
  if (arguments.has("--set")) forwarded.push_back("--set=" + arguments.get("--set"));
  if (options.build.jobs > 0) forwarded.push_back(fmt("--jobs={}", options.build.jobs));
  if (options.build.locked) forwarded.emplace_back("--locked");
  return engines::run_on_slurm(config, plan, jobs, options, place, forwarded);
}

int run_jobs(const Arguments& arguments, bool everything) {
  engines::LocalOptions options{.build = build_options(arguments), .tests = everything};
  const config::Config config = config::load();
  const plan::Plan plan = plan::make_plan(config, {.set = arguments.get("--set")});
  engines::Jobs jobs = plan::select(plan, arguments.all("JOB"));
  std::erase_if(jobs, [&](const plan::Job& job) {
    const bool has_bundle = job.kind != plan::Kind::kCheck && job.build.empty();
    return !job.run || (!everything && !has_bundle);
  });
  if (jobs.empty()) {
    throw Error({.message = everything ? "there is no job to run" : "there is nothing to build",
                 .hint = "`cukiln plan` lists the jobs",
                 .exit = Exit::kUsage});
  }
  // An interrupted run must not leave the previous one's report.
  if (arguments.has("--junit") &&
      project::is_report(project::read_header(arguments.get("--junit"))))
    fs::remove(arguments.get("--junit"));
  changes::Narrowing narrowing;
  project::InputStates skipped_inputs;
  if (arguments.has("--since")) {
    // Bundles are packed by the whole plan, so that they do not depend on the change.
    plan::Plan narrowed = plan;
    narrowing = changes::narrow(config, narrowed, arguments.get("--since"));
    options.stored = narrowing.stored;
    skipped_inputs = changes::list_skipped_inputs(config, narrowing);
  }
  const std::size_t skipped_count = std::erase_if(jobs, [&](const plan::Job& job) {
    return narrowing.skipped.contains(job.id) && !narrowing.stored.contains(job.id);
  });
  console::status("Planned", count_of(jobs.size(), "job"));
  report::note_skipped(config.project, "", {});
  engines::LocalRun run = run_on_engine(arguments, config, plan, jobs, options);
  const Digest source_digest = run.fingerprint.empty() || (everything && arguments.has("--on"))
                                   ? project::Sources(config).fingerprint()
                                   : run.fingerprint;
  const Digest skipped_fingerprint =
      project::make_fingerprint(config, run.fingerprint, skipped_inputs);
  if (!narrowing.skipped.empty() &&
      project::FingerprintValidator(source_digest, config).find_change(skipped_fingerprint)) {
    throw Error({.message = "the inputs changed after `--since` chose the jobs to skip",
                 .hint = "run it again",
                 .exit = Exit::kIncomplete});
  }
  report::note_skipped(config.project, skipped_fingerprint,
                       narrowing.skipped | std::views::keys | std::ranges::to<Strings>());
  std::set<std::string> built_ids;
  for (const runner::JobResult& result : run.results) {
    if (result.status == runner::Status::kPassed) built_ids.insert(result.id);
  }
  const Exit exit = run_gate(
      arguments, config, plan, jobs, source_digest,
      {std::move(run.results), narrowing, skipped_count, arguments.has("--here"), [&](Strings ids) {
         std::erase_if(ids, [&](const std::string& id) { return !built_ids.contains(id); });
         return changes::learn(config, plan, ids);
       }});
  return static_cast<int>(run.misconfigured ? Exit::kUsage : exit);
}

int gate(const Arguments& arguments) {
  const config::Config config = config::load();
  const plan::Plan plan = plan::make_plan(config, {.set = arguments.get("--set")});
  const project::Sources sources(config);
  if (!sources.changed().empty()) {
    console::status("Changed", project::summarize_names(sources.changed()),
                    console::Tone::kWarning);
  }
  // Tests may have run on another machine. A build is recorded only where its tree is.
  return static_cast<int>(run_gate(arguments, config, plan, plan.jobs, sources.fingerprint(), {}));
}

int write_report(const Arguments& arguments) {
  const std::optional<config::Config> config = config::load_if_present();
  const project::Workspace workspace{config ? config->project : fs::current_path()};
  std::vector<fs::path> places(std::from_range, arguments.all("RESULTS"));
  for (const fs::path& place : places) {
    if (fs::exists(place)) continue;
    config::reject("", "there is no " + place.string(), "name result files, or folders of them");
  }
  if (places.empty()) places = {workspace.results()};
  const std::string page =
      report::to_html(report::load_run(places, config, arguments.get("--set")));
  fs::path file = arguments.get("-o,--output");
  if (file.empty()) {
    workspace.create();
    file = workspace.root() / "report.html";
  }
  replace_file(file, page);
  console::print(file.string() + "\n");
  return 0;
}

int unpack(const Arguments& arguments) {
  const fs::path folder = arguments.get("FOLDER");
  if (fs::exists(folder) && !fs::is_empty(folder)) {
    throw Error({.message = folder.string() + " is not empty", .exit = Exit::kUsage});
  }
  bundle::open(arguments.get("BUNDLE"), folder);
  return 0;
}

int merge_wheels(const Arguments& arguments) {
  std::vector<build::MajorWheel> wheels;
  for (const std::string& file : arguments.all("WHEEL")) {
    wheels.push_back({build::cuda_major_of(file), file});
  }
  const fs::path merged =
      build::merge_wheels(wheels, arguments.get("-o,--output"), arguments.get("--package"));
  console::print(merged.string() + "\n");
  return 0;
}

}  // namespace

Commands pipeline_commands() {
  std::vector<Parameter> run_parameters = job_parameters();
  run_parameters.push_back(
      {"--on", kOptional, "Use other machines: ssh://HOST or slurm://PARTITION"});
  return {
      {.name = "run",
       .summary = "Run the checks, builds and tests, then the gate",
       .example = "cukiln run --here",
       .parameters = run_parameters,
       .run = [](const Arguments& arguments) { return run_jobs(arguments, true); }},
      {.name = "build",
       .summary = "Build, and leave one bundle per build in .cukiln/bundles",
       .example = "cukiln build kernels",
       .parameters = job_parameters(),
       .run = [](const Arguments& arguments) { return run_jobs(arguments, false); }},
      {.name = "gate",
       .summary = "Pass only if every planned job has a passing result for these sources",
       .example = "cukiln gate",
       .parameters = {kSet, kJunit},
       .run = gate},
      {.name = "report",
       .summary = "Write the last run as one HTML page, and print its path",
       .example = "cukiln report -o report.html",
       .parameters = {{"RESULTS", kMany, "Result files or folders; by default, .cukiln/results"},
                      {"-o,--output", kOptional,
                       "The page's file; by default, .cukiln/report.html"},
                      kSet},
       .run = write_report},
      {.name = "unpack",
       .summary = "Open a bundle into a new folder, which `cukiln test` also takes",
       .example = "cukiln unpack kernels.tar.zst kernels",
       .parameters = {{"BUNDLE", kRequired, "A bundle that `cukiln build` made"},
                      {"FOLDER", kRequired, "Where to put it"}},
       .run = unpack},
      {.name = "wheel", .summary = "Work with Python wheels", .example = kMergeExample},
      {.name = "wheel merge",
       .summary = "Make one wheel that holds the builds for several CUDA majors",
       .example = kMergeExample,
       .parameters = {{"WHEEL", kMany, "One wheel per CUDA major"},
                      {"-o,--output", kRequired, "The folder for the merged wheel"},
                      {"--package", kOptional, "The package to split; by default, each top one"}},
       .run = merge_wheels},
  };
}

}  // namespace cukiln::cli
