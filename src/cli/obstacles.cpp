#include "cli/obstacles.h"

#include <algorithm>

#include "cuda/compat.h"
#include "engines/container.h"
#include "platform/visual_studio.h"
#include "toolkit/sources.h"

namespace cukiln::cli {

const Program kCompiler =
    kWindows
        ? Program{{"cl"},
                  "compiling",
                  "install Visual Studio or its Build Tools, with \"Desktop development with C++\""}
        : Program{{"g++", "clang++"}, "compiling", "install g++"};

namespace {

const Program kConda = {{"micromamba", "mamba"},
                        "the `conda` source, and tools",
                        "install micromamba; toolkits can come from NVIDIA without it"};
const Program kCmake = {
    {"cmake"}, "CMake builds", "install it, or micromamba, with which builds do", true};
const Program kNinja = {{"ninja", "make"}, "CMake builds", kCmake.cure, true};
const Program kCargo = {{"cargo"}, "Cargo builds", "install Rust with rustup", true};
const Program kPython = {{"python3", "python"}, "wheels and Python tests", kCmake.cure, true};
const Program kUv = {{"uv"}, "wheel builds", kCmake.cure, true};
const Program kPip = {{"pip3", "pip"}, "the `pypi` source", "install Python with pip"};
const Program kContainers = {{"docker", "podman", "apptainer"},
                             "containers; a runner's needs docker or podman",
                             "install one of them"};

std::vector<const Program*> needs_of_build(const config::Config& config, const plan::Job& job,
                                           const std::vector<toolkit::Toolkit>& toolkits) {
  static const std::multimap<std::string, const Program*> by_kind = {
      {"cmake", &kCompiler}, {"cmake", &kCmake},  {"cmake", &kNinja},
      {"cargo", &kCargo},    {"wheel", &kPython}, {"wheel", &kUv},
      {"conda", &kConda},    {"pypi", &kPip},     {"container", &kContainers}};
  std::vector<const Program*> needs;
  const auto add = [&](const std::string& kind) {
    for (auto [at, end] = by_kind.equal_range(kind); at != end; ++at) needs.push_back(at->second);
  };
  add(config.build(job.name).kind);
  if (!job.needs_toolkit) return needs;
  needs.push_back(&kCompiler);
  const std::string source = config.toolkit.source.on(job.platform);
  if (!std::ranges::contains(toolkits, source, &toolkit::Toolkit::source)) add(source);
  return needs;
}

std::optional<Obstacle> of_build(const config::Config& config, const plan::Job& job,
                                 const std::vector<toolkit::Toolkit>& toolkits) {
  for (const Program* program : needs_of_build(config, job, toolkits)) {
    if (program->is_at_hand()) continue;
    return Obstacle{"it needs " + join(program->names, " or "), std::string(program->cure)};
  }
  const bool takes_installed =
      job.cuda.empty() || config.toolkit.source.on(job.platform) == "installed";
  const auto fits = [&](const toolkit::Toolkit& found) {
    const auto version = cuda::Version::parse(found.version);
    return version && toolkit::is_version({found.root, *version}, job.cuda) &&
           std::ranges::contains(toolkit::installed_roots(), found.root);
  };
  if (!job.needs_toolkit || !takes_installed || std::ranges::any_of(toolkits, fits))
    return std::nullopt;
  if (job.cuda.empty()) {
    return Obstacle{"no toolkit is installed",
                    R"(name a version in [matrix], as in `cuda = "13.0"`)"};
  }
  return Obstacle{fmt("CUDA {} is not installed", job.cuda),
                  "install it, or remove `source` from [toolkit]"};
}

std::optional<Obstacle> of_test(const config::Config& config, const plan::Job& job,
                                const runner::Gpus& gpus) {
  if (!job.runner.empty() && config.runner(job.runner).container &&
      !engines::find_container_engine()) {
    return Obstacle{"its runner has a container", "install docker or podman"};
  }
  if (!job.gpu) return std::nullopt;
  if (gpus.devices.empty()) return Obstacle{"it needs a GPU", "run its bundle on a GPU machine"};
  const cuda::Verdict verdict =
      cuda::judge_targets(job.archs, cuda::Version::parse(job.cuda),
                          {{gpus.devices[0].sm}, cuda::Driver::parse(gpus.driver)});
  if (verdict.runs()) return std::nullopt;
  return Obstacle{verdict.reason, verdict.cure};
}

}  // namespace

std::optional<fs::path> Program::find() const {
  for (const std::string& name : names) {
    if (auto found = platform::find_program(name)) return found;
  }
  if (this != &kCompiler) return std::nullopt;
  static const auto toolsets = platform::visual_studio_toolsets(platform::host_platform());
  return toolsets.empty() ? std::nullopt : std::optional(toolsets.front().compiler);
}

bool Program::is_at_hand() const { return find() || (from_conda && kConda.find()); }

std::vector<const Program*> programs() {
  return {&kCompiler, &kConda, &kCmake, &kNinja, &kCargo, &kPython, &kUv, &kPip, &kContainers};
}

std::map<std::string, Obstacle> find_obstacles(const config::Config& config, const plan::Plan& plan,
                                               const std::vector<toolkit::Toolkit>& toolkits,
                                               const runner::Gpus& gpus) {
  std::map<std::string, Obstacle> obstacles;
  for (const plan::Job& job : plan.jobs) {
    if (!job.run) continue;
    std::optional<Obstacle> found;
    if (job.platform != platform::host_platform()) {
      found = {"it is for " + job.platform, fmt("run it on a {} machine", job.platform)};
    } else if (job.kind == plan::Kind::kBuild) {
      found = of_build(config, job, toolkits);
    } else if (job.kind == plan::Kind::kTest) {
      found = of_test(config, job, gpus);
    }
    for (const std::string& need : job.needs) {
      if (!found && obstacles.contains(need)) found = {"it needs " + need, obstacles.at(need).cure};
    }
    if (found) obstacles[job.id] = std::move(*found);
  }
  return obstacles;
}

}  // namespace cukiln::cli
