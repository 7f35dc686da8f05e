// conda-forge, through micromamba, so that the user's mirrors and credentials apply.
#include <algorithm>

#include "base/json.h"
#include "base/masking.h"
#include "platform/process.h"
#include "toolkit/layout.h"
#include "toolkit/sources.h"
#include "toolkit/store.h"

namespace cukiln::toolkit {
namespace {

std::string conda_program() {
  for (const char* name : {"micromamba", "mamba"}) {
    if (const auto found = platform::find_program(name)) return *found;
  }
  throw Error({.message = "conda-forge packages need micromamba, which is not on PATH",
               .hint = "install micromamba; a toolkit can also come from the `redist` source"});
}

std::string create(const Spec& spec, const fs::path& prefix, const Strings& arguments,
                   bool distrust_cache = false) {
  platform::Command command{
      .argv = {conda_program(), "create", "--yes", "--prefix", prefix, "--platform", spec.platform,
               "--override-channels", "--channel", "conda-forge", "--no-pin"},
      .env = platform::environment(),
      .timeout = std::chrono::hours(1)};
  command.argv.append_range(arguments);
  // The driver of the machine that builds has no say in which toolkit it may have.
  (*command.env)["CONDA_OVERRIDE_CUDA"] = "";
  // Roots share files with micromamba's cache, so what damaged one has reached that too.
  if (distrust_cache) {
    (*command.env)["MAMBA_SAFETY_CHECKS"] = "enabled";
    (*command.env)["MAMBA_EXTRA_SAFETY_CHECKS"] = "true";
  }
  const platform::FileLock package_cache = lock("conda");
  platform::Outcome outcome = platform::run(command);
  if (outcome.ok()) return std::move(outcome.out);
  const Json report = Json::parse(outcome.out, nullptr, false);
  const std::string cause =
      report.contains("solver_problems") && arguments.back() == "--json"
          ? fmt("{} (asked for: {})", join(report["solver_problems"].get<Strings>(), "; "),
                join(std::span(arguments).first(arguments.size() - 2), " "))
          : outcome.err + outcome.out;
  throw Error(
      {.message = fmt("micromamba cannot get {} from conda-forge", spec.title()),
       .cause = outcome.timed_out ? "it took over an hour" : mask_urls(std::string(trim(cause))),
       .hint = spec.is_toolkit() ? "check the version, or use the `redist` source"
                                 : "check the name and the version"});
}

Packages solve(const Spec& spec, Strings wanted) {
  wanted.append_range(Strings{"--dry-run", "--json"});
  const Json plan =
      parse_json(create(spec, store_dir() / ".staging" / "unused", wanted), "micromamba's answer");
  Packages packages;
  for (const Json& record : plan.at("actions").at("LINK")) {
    packages.push_back({.name = record.at("name"),
                        .version = record.at("version"),
                        .build = record.at("build"),
                        .sha256 = record.value("sha256", ""),
                        .size = record.value("size", std::uint64_t{0})});
  }
  return packages;
}

bool is_offered(const Spec& spec, const Strings& wanted) {
  try {
    return !solve(spec, wanted).empty();
  } catch (const Error&) {
    return false;
  }
}

std::string requirement(std::string_view name, std::string_view version) {
  return version.empty() ? std::string(name) : fmt("{}={}", name, version);
}

Strings tool_requirements(const Spec& spec) {
  const auto [name, version] = cuda::parse_wanted(spec.name);
  if (name == "python" && version.ends_with('t')) {
    return {requirement("python-freethreading", version.substr(0, version.size() - 1)), "pip"};
  }
  if (name == "python") return {requirement(name, version), "pip"};
  // The newest C library would make programs that older systems, even this one, cannot run.
  if (name.starts_with("gxx_") || (name == "clangxx" && spec.platform.starts_with("linux"))) {
    return {requirement(name, version), fmt("sysroot_{}<=2.28", spec.platform)};
  }
  return {requirement(name, version)};
}

}  // namespace

Packages resolve_conda(const Spec& spec) {
  if (spec.components.empty()) return solve(spec, tool_requirements(spec));
  if (spec.is_toolkit() && spec.platform.starts_with("win")) {
    throw Error({.message = "the `conda` source has toolkits for Linux only",
                 .hint = "use the `redist` source",
                 .exit = Exit::kUsage});
  }
  const auto version = cuda::Version::parse(spec.cuda);
  Strings wanted;
  if (version) {
    const cuda::Version release = version->parts.size() > 1 ? version->release() : *version;
    wanted.push_back(requirement("cuda-version", release.text()));
  }
  if (spec.is_toolkit()) wanted.push_back("cuda-driver-dev_" + spec.platform);
  Packages wheels;
  std::map<std::string, cuda::Part> as_wheels;
  for (const cuda::Part& part : parts_of(spec)) {
    // conda-forge's NCCL needs a newer libstdc++ than many host compilers link with.
    if (version && part.component->name == "nccl") {
      wheels.push_back(resolve_nccl(version->major(), part.version, spec.platform));
      continue;
    }
    if (part.optional && part.component->name != "cublas") continue;
    for (const std::string& name : split(part.component->conda, ' ')) {
      wanted.push_back(requirement(name, part.version));
      const bool library =
          !part.component->marker.starts_with("bin/") && part.component->name != "cudart";
      if (version && library && !part.component->pypi.empty()) {
        as_wheels[wanted.back()] = part;
      }
    }
  }
  if (spec.is_toolkit() && version->parts.size() == 3) {
    // Only the meta-packages are numbered by update, and they bring far more than is needed.
    std::string build = spec.cuda;
    if (!names_nvcc_build(*version)) {
      for (const Package& package : solve(spec, {requirement("cuda-compiler", spec.cuda)})) {
        if (package.name == "cuda-nvcc-impl") build = package.version;
      }
    }
    wanted.push_back(requirement("cuda-nvcc-impl", build));
  }
  try {
    wheels.append_range(solve(spec, wanted));
  } catch (const Error&) {
    // A library that the channel, or a mirror of it, lacks comes from NVIDIA's wheel.
    std::vector<cuda::Part> lacking;
    for (const auto& [name, part] : as_wheels) {
      if (is_offered(spec, {wanted.front(), name})) continue;
      lacking.push_back(part);
      std::erase(wanted, name);
    }
    if (lacking.empty()) throw;
    wheels.append_range(solve(spec, wanted));
    // The newest release of a major need not be the same one among the wheels.
    Spec release = spec;
    const auto chosen = std::ranges::find(wheels, "cuda-version", &Package::name);
    if (version->parts.size() == 1 && chosen != wheels.end()) release.cuda = chosen->version;
    wheels.append_range(resolve_wheels(release, lacking));
  }
  return wheels;
}

void fill_from_conda(const Pin& pin, const fs::path& folder, const fs::path& destination) {
  Strings arguments = {"--quiet", "--relocate-prefix", destination};
  Pin wheels{.spec = pin.spec};
  Packages packages;
  for (const Package& package : pin.packages) {
    (package.build.contains("-none-") ? wheels.packages : packages).push_back(package);
  }
  for (const Package& package : packages) {
    arguments.push_back(fmt("{}=={}={}", package.name, package.version, package.build));
  }
  create(pin.spec, folder, arguments, !pin.spec.components.empty() || fs::exists(destination));
  // micromamba checked each file against the channel's index, and wrote down what that said.
  for (const Package& package : packages) {
    const std::string name = fmt("{}-{}-{}", package.name, package.version, package.build);
    const std::string found =
        read_json(folder / "conda-meta" / (name + ".json")).value("sha256", "");
    if (found != package.sha256) throw wrong_digest(name, package.sha256, found);
  }
  if (!wheels.packages.empty()) fill_from_archives(wheels, folder);
}

}  // namespace cukiln::toolkit
