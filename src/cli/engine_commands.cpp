#include <algorithm>

#include "changes/checkout.h"
#include "changes/remember.h"
#include "cli/command.h"
#include "engines/github.h"
#include "engines/ssh.h"
#include "platform/console.h"

namespace cukiln::cli {
namespace {

int github(const Arguments& arguments) {
  const config::Config config = config::load();
  fs::path top = config.project;
  while (top.has_relative_path() && !fs::exists(top / ".git")) top = top.parent_path();
  if (!fs::exists(top / ".git")) top = config.project;
  const fs::path file = top / ".github" / "workflows" / "cukiln.yml";
  const std::string name = fs::proximate(file);
  const std::string workflow =
      engines::github_workflow(config, config.project.lexically_relative(top).generic_string());
  const auto present = read_if_present(file);
  if (present && replace_all(*present, "\r\n", "\n") == workflow) {
    console::status("Current", name);
    return 0;
  }
  if (arguments.has("--check")) {
    throw Error({.message = name + (present ? " is stale" : " is missing"),
                 .hint = "run `cukiln github`, and commit the file"});
  }
  if (present && !present->contains(engines::kWorkflowMark)) {
    replace_file(file.string() + ".orig", *present);
    console::status("Kept", "the file that was there as " + name + ".orig",
                    console::Tone::kWarning);
  }
  replace_file(file, workflow);
  console::status("Wrote", name);
  return 0;
}

int inputs(const Arguments& arguments) {
  const config::Config config = config::load();
  engines::Jobs builds = plan::select(plan::make_plan(config), {arguments.get("BUILD")});
  std::erase_if(builds,
                [](const plan::Job& job) { return job.kind != plan::Kind::kBuild || !job.run; });
  if (builds.empty()) {
    config::reject("", fmt("`{}` names no build", arguments.get("BUILD")),
                   "`cukiln plan` lists the jobs");
  }
  console::print(join(changes::list_inputs(config, builds), "\n") + "\n");
  return 0;
}

int work(const Arguments& arguments) {
  const config::Config config = config::load();
  const plan::Plan plan = plan::make_plan(config, {.set = arguments.get("--set")});
  engines::LocalOptions options{
      .build = {.jobs = parse_number<std::size_t>(arguments.get("--jobs")).value_or(0),
                .locked = arguments.has("--locked"),
                .fingerprint = arguments.get("--fingerprint")},
      .shares_checkout = true};
  engines::Jobs jobs;
  for (const std::string& word : arguments.all("ID")) {
    const Strings parts = split(word, '@');
    jobs.push_back(plan.job(parts.at(0)));
    if (parts.size() > 1) options.stored[parts[0]] = parts[1];
  }
  const engines::LocalRun run = engines::run_locally(config, plan, jobs, options);
  // One bundle is enough for some tests to start.
  return std::ranges::contains(run.results, runner::Status::kPassed, &runner::JobResult::status)
             ? 0
             : 1;
}

}  // namespace

Commands engine_commands() {
  using enum Parameter::Kind;
  return {
      {.name = "github",
       .summary = "Write the workflow for GitHub Actions",
       .example = "cukiln github",
       .parameters = {{"--check", kFlag, "Write nothing, and exit 1 if the file is stale"}},
       .run = github},
      {.name = "inputs",
       .summary = "List the files that a build, and those that it needs, read",
       .example = "cukiln inputs kernels",
       .parameters = {{"BUILD", kRequired, "A build's name or id"}},
       .run = inputs},
      {.name = "github-step",
       .parameters = {{"STEP", kRequired, "plan, build, select, test or gate"}},
       .run =
           [](const Arguments& arguments) {
             return static_cast<int>(engines::run_github_step(arguments.get("STEP")));
           }},
      {.name = "work",
       .parameters = {{"ID", kMany, "A job, with @KEY if its bundle may be in the store"},
                      {"--fingerprint", kRequired, "Of the sources that were submitted"},
                      {"--set", kOptional, "As for `run`"},
                      {"--jobs", kOptional, "As for `run`"},
                      {"--locked", kFlag, "As for `run`"}},
       .run = work},
      {.name = "ssh-host",
       .run =
           [](const Arguments&) {
             engines::serve_ssh_client();
             return 0;
           }},
  };
}

}  // namespace cukiln::cli
