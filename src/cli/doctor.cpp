#include "cli/doctor.h"

#include <algorithm>

#include "cli/obstacles.h"
#include "cuda/compat.h"
#include "platform/console.h"
#include "platform/process.h"
#include "platform/visual_studio.h"
#include "runner/gpus.h"
#include "toolkit/host_compiler.h"
#include "toolkit/quirks.h"
#include "toolkit/sources.h"
#include "toolkit/store.h"

namespace cukiln::cli {
namespace {

using toolkit::Toolkit;

void heading(std::string_view title) { console::print(fmt("\n{}\n", title)); }
void good(std::string_view text) { console::print(fmt("  ok    {}\n", text)); }
void detail(std::string_view text) { console::print(fmt("        {}\n", text)); }
void lacking(std::string_view text, std::string_view cure) {
  console::print(fmt("  no    {}\n        hint: {}\n", text, cure));
}

void check_home() {
  const fs::path home = platform::home();
  try {
    const TempDir probe(home);
    const std::uintmax_t room = fs::space(home).available;
    const std::string text =
        fmt("{} free in {}, for toolkits and the cache", format_size(room), home.string());
    if (room >= std::uintmax_t{2} << 30) return good(text);
    lacking("only " + text, "make room, or set CUKILN_HOME to a folder on another disk");
  } catch (const std::exception&) {
    lacking(
        fmt("{} cannot be written, so there is no place for toolkits and the cache", home.string()),
        "set CUKILN_HOME to a folder of your own");
  }
}

void check_programs() {
  for (const platform::Toolset& toolset :
       platform::visual_studio_toolsets(platform::host_platform())) {
    good(fmt("MSVC {} in {}", toolset.version, toolset.installation.string()));
  }
  for (const Program* program : programs()) {
    if (const auto found = program->find()) {
      good(fmt("{}, for {}", found->string(), program->use));
    } else if (program->is_at_hand()) {
      good(fmt("{}, for {}, is installed when a build needs it", program->names[0], program->use));
    } else {
      lacking(fmt("{}, for {}", join(program->names, " or "), program->use), program->cure);
    }
  }
}

/// Throws, with the first error, unless a small program builds.
void try_compile(Toolkit toolkit) {
  if (kWindows)
    toolkit.toolset =
        toolkit::choose_toolset(toolkit, platform::visual_studio_toolsets(toolkit.platform));
  const TempDir folder;
  write_file(folder.path() / "probe.cu", "__global__ void k() {}\nint main() { k<<<1, 1>>>(); }\n");
  platform::Environment env = platform::environment();
  toolkit::apply(toolkit, env);
  const platform::Outcome outcome = platform::run({.argv = {toolkit.nvcc, "probe.cu"},
                                                   .env = env,
                                                   .dir = folder.path(),
                                                   .timeout = std::chrono::minutes(2),
                                                   .merge_stderr = true});
  if (outcome.ok()) return;
  for (const std::string_view line : lines(outcome.out)) {
    if (line.contains("error") || line.contains("fatal")) throw Error(std::string(line));
  }
  throw Error(fmt("{} (status {})", trim(outcome.out), outcome.status));
}

void check_building(const Toolkit& toolkit) {
  const std::string title =
      fmt("CUDA {} ({}) at {}", toolkit.version, toolkit.source, toolkit.root.string());
  if (toolkit.platform != platform::host_platform()) {
    return good(fmt("{}, for {}", title, toolkit.platform));
  }
  const auto newest = toolkit::newest_gcc_for(toolkit.root);
  const auto gcc = kWindows ? std::nullopt : platform::find_program("gcc");
  const auto major = gcc ? toolkit::gcc_major(*gcc) : std::nullopt;
  if (newest && major && *major > *newest) {
    return lacking(
        fmt("{} takes GCC {} or older, and gcc is {}", title, *newest, *major),
        fmt("builds use g++-{0} or older from PATH, or else install GCC {0} with micromamba",
            *newest));
  }
  try {
    try_compile(toolkit);
    good(title + " builds a program");
  } catch (const Error& error) {
    std::string cure = error.problem().hint;
    if (cure.empty() && !kCompiler.find()) cure = kCompiler.cure;
    if (cure.empty())
      cure = "install it again, or let cukiln install one: `cukiln toolkit install VERSION`";
    lacking(fmt("{} cannot build a program: {}", title, error.what()), cure);
  }
}

void check_toolkit(const Toolkit& toolkit, const runner::Gpus& gpus) {
  check_building(toolkit);
  for (const toolkit::Quirk& quirk : toolkit::quirks()) {
    if (std::ranges::contains(toolkit.quirks, quirk.name)) {
      detail(fmt("quirk {}: {}", quirk.name, quirk.summary));
    }
  }
  const auto driver = cuda::Driver::parse(gpus.driver);
  const auto version = cuda::Version::parse(toolkit.version);
  if (!driver || !version) return;
  const cuda::Verdict verdict = cuda::judge_runtime(*version, *driver);
  if (!verdict.runs()) lacking(verdict.reason, verdict.cure);
}

std::vector<Toolkit> all_toolkits() {
  std::vector<Toolkit> toolkits;
  toolkit::Paths roots = toolkit::installed_roots();
  for (const toolkit::Entry& entry : toolkit::list_entries()) {
    if (entry.name == toolkit::kToolkitName && entry.source != "installed") {
      roots.push_back(entry.root);
    }
  }
  for (const fs::path& root : roots) {
    auto found = toolkit::open_toolkit(root);
    if (found && !std::ranges::contains(toolkits, found->root, &Toolkit::root)) {
      toolkits.push_back(std::move(*found));
    }
  }
  return toolkits;
}

/// A toolkit on a search path can lend its files to a build with another.
void check_search_paths() {
  for (const char* name : {"CPATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH"}) {
    for (const fs::path& folder : platform::split_path_list(platform::variable(name))) {
      if (fs::exists(folder / "cuda_runtime.h") || fs::exists(folder / "libcudart_static.a")) {
        lacking(fmt("{} has {}, which builds with other toolkits see too", name, folder.string()),
                fmt("take it out of {}", name));
      }
    }
  }
}

void check_gpus(const runner::Gpus& gpus) {
  if (gpus.state != runner::Gpus::State::kUsable) {
    return lacking(
        "GPU tests cannot run: " + gpus.reason,
        gpus.state == runner::Gpus::State::kNone
            ? "`cukiln run --here` does the rest; run `cukiln test BUNDLE` on a GPU machine"
            : "check the driver with nvidia-smi");
  }
  for (const runner::Device& device : gpus.devices) {
    good(fmt("{} (sm_{}, {}), driver {}", device.name, device.sm, format_size(device.memory),
             gpus.driver));
  }
}

void check_jobs(const std::vector<Toolkit>& toolkits, const runner::Gpus& gpus) {
  const std::optional<config::Config> config = config::load_if_present();
  if (!config) return lacking("there is no cukiln.toml here", "write one with `cukiln init`");
  const plan::Plan plan = plan::make_plan(*config);
  const std::map<std::string, Obstacle> obstacles = find_obstacles(*config, plan, toolkits, gpus);
  for (const plan::Job& job : plan.jobs) {
    if (const auto found = obstacles.find(job.id); found != obstacles.end()) {
      lacking(fmt("{}: {}", job.id, found->second.reason), found->second.cure);
    } else if (job.run) {
      good(job.id);
    }
  }
}

}  // namespace

int doctor() {
  const runner::Gpus& gpus = runner::probe_gpus();
  console::print(fmt("{}, {}, {}\n", platform::host_platform(),
                     count_of(platform::core_count(), "core"), platform::system_version()));
  check_home();
  heading("Programs");
  check_programs();
  heading("Toolkits");
  const std::vector<Toolkit> toolkits = all_toolkits();
  for (const Toolkit& toolkit : toolkits) check_toolkit(toolkit, gpus);
  if (toolkits.empty()) {
    lacking("there is no toolkit yet",
            "builds install theirs, as does `cukiln toolkit install 13.0`");
  }
  check_search_paths();
  heading("GPUs");
  check_gpus(gpus);
  heading("Jobs");
  check_jobs(toolkits, gpus);
  return 0;
}

}  // namespace cukiln::cli
