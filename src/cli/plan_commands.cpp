#include "changes/since.h"
#include "cli/command.h"
#include "cuda/listing.h"
#include "plan/plan.h"
#include "platform/console.h"

namespace cukiln::cli {
namespace {

int show_plan(const Arguments& arguments) {
  const config::Config config = config::load();
  plan::Plan plan = plan::make_plan(config, {.set = arguments.get("--set")});
  if (arguments.has("--since")) changes::narrow(config, plan, arguments.get("--since"));
  console::print(arguments.has("--json") ? plan::to_json(plan) : plan::to_table(plan));
  return 0;
}

std::optional<cuda::Machine> machine_of(const Arguments& arguments) {
  if (!arguments.has("--gpu")) {
    if (!arguments.has("--driver")) return std::nullopt;
    config::reject("", "`--driver` needs `--gpu`", "add the GPU, as in `--gpu sm_90`");
  }
  const auto gpu = cuda::Arch::parse(arguments.get("--gpu"));
  if (!gpu) {
    config::reject("", fmt("`{}` is not a GPU architecture", arguments.get("--gpu")),
                   "write it like sm_90 or 9.0");
  }
  const auto driver = cuda::Driver::parse(arguments.get("--driver"));
  if (arguments.has("--driver") && !driver) {
    config::reject("", fmt("`{}` is not a driver version", arguments.get("--driver")),
                   "write it like 580 or 580.65.06");
  }
  return cuda::Machine{{gpu->number}, driver};
}

int inspect(const Arguments& arguments) {
  const std::optional<cuda::Machine> machine = machine_of(arguments);
  const std::string file = arguments.get("FILE");
  if (!fs::is_regular_file(file)) {
    config::reject("", fmt("there is no file {}", file),
                   "name a program, library, object, wheel or bundle");
  }
  const std::vector<cuda::Fatbin> fatbins = cuda::read_fatbins(file);
  console::print(arguments.has("--json") ? cuda::listing_json(fatbins, machine)
                                         : cuda::listing_text(fatbins, machine));
  if (!machine) return 0;
  // A script that asks about the wrong file must not get a yes.
  if (fatbins.empty()) throw Error(fmt("{} has no GPU code to run", file));
  return cuda::judge(fatbins, *machine).runs() ? 0 : 1;
}

}  // namespace

Commands plan_commands() {
  using enum Parameter::Kind;
  return {
      {"plan",
       "List every job, whether it runs, and why not",
       "cukiln plan --json",
       {{"--json", kFlag, "Print JSON"},
        {"--since", kOptional, "Skip the jobs that no change since this commit can affect"},
        {"--set", kOptional, "Run only this set of [matrix.sets]"}},
       show_plan},
      {"inspect",
       "List the GPU code in a file, and say whether it will run",
       "cukiln inspect libkernels.so --gpu sm_90 --driver 580",
       {{"FILE", kRequired, "A program, library, object, wheel or bundle"},
        {"--json", kFlag, "Print JSON"},
        {"--gpu", kOptional, "Exit 0 if the code will run on this architecture, else 1"},
        {"--driver", kOptional, "With this driver; by default, one that is new enough"}},
       inspect},
  };
}

}  // namespace cukiln::cli
