#include "cli/command.h"
#include "cli/completions.h"
#include "cli/doctor.h"
#include "config/schema.h"
#include "init/init.h"
#include "plan/plan.h"
#include "platform/console.h"
#include "runner/gpus.h"
#include "toolkit/sources.h"

namespace cukiln::cli {
namespace {

int print(std::string_view text) {
  console::print(text);
  return 0;
}

init::Machine this_machine() {
  init::Machine machine;
  for (const fs::path& root : toolkit::installed_roots()) {
    if (const auto found = toolkit::probe_installed(root)) machine.toolkits.push_back(*found);
  }
  const runner::Gpus& gpus = runner::probe_gpus();
  if (!gpus.devices.empty()) machine.gpu = cuda::Arch{gpus.devices[0].sm};
  machine.driver = cuda::Driver::parse(gpus.driver);
  return machine;
}

int initialise(const Arguments& arguments) {
  const fs::path folder = fs::current_path();
  const fs::path file = folder / config::kFileName;
  const bool writes = !arguments.has("--print");
  if (writes && fs::exists(fs::symlink_status(file))) {
    config::reject("", fmt("there is a {} already, and it stays as it is", config::kFileName),
                   "`cukiln init --print` shows what a new one would hold");
  }
  const init::Proposal proposal =
      init::propose(folder, lowercase(arguments.get("--kind")), this_machine());
  const plan::Plan plan = plan::make_plan(config::parse(proposal.text, folder));
  if (writes) {
    replace_file(file, proposal.text);
    console::status("Wrote", fmt("{} for {}, with {}:\n", config::kFileName, proposal.found,
                                 count_of(plan.jobs.size(), "job")));
  }
  console::print(proposal.text);
  console::log("\n");
  for (const std::string& note : proposal.notes)
    console::status("Note", note, console::Tone::kWarning);
  if (writes) console::status("Next", "cukiln run --here");
  return 0;
}

int complete(const Arguments& arguments) {
  const std::string word = arguments.get("--word");
  return print(candidates(all_commands(), arguments.all("WORD"), word.substr(word.find(':') + 1)));
}

}  // namespace

Commands setup_commands() {
  using enum Parameter::Kind;
  return {
      {.name = "init",
       .summary = "Look at the project, and write a first cukiln.toml",
       .example = "cukiln init",
       .parameters = {{"--kind", kOptional,
                       "cmake, cargo, python or make; by default, the likeliest"},
                      {"--print", kFlag, "Only print it"}},
       .run = initialise},
      {.name = "doctor",
       .summary = "Show what this machine can build and run, and how to get the rest",
       .example = "cukiln doctor",
       .run = [](const Arguments&) { return doctor(); }},
      {.name = "schema",
       .summary = "Print the JSON schema of cukiln.toml, for editors",
       .example = "cukiln schema > cukiln.schema.json",
       .run = [](const Arguments&) { return print(config::json_schema()); }},
      {.name = "completions",
       .summary = "Print the script that completes cukiln's commands in a shell",
       .example = "cukiln completions bash > ~/.local/share/bash-completion/completions/cukiln",
       .parameters = {{"SHELL", kRequired, "bash, zsh, fish or powershell"}},
       .run = [](const Arguments& typed) { return print(completion_script(typed.get("SHELL"))); }},
      {.name = "complete",
       .parameters = {{"--word", kRequired, "The word to complete, after a colon: it may be empty"},
                      {"WORD", kMany, "The words before it, after --"}},
       .run = complete},
  };
}

}  // namespace cukiln::cli
