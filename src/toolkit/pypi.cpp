// NVIDIA's wheels, through pip, so that the user's index and credentials apply.
#include <algorithm>

#include "base/archive.h"
#include "base/masking.h"
#include "base/parallel.h"
#include "platform/process.h"
#include "toolkit/catalogues.h"
#include "toolkit/layout.h"
#include "toolkit/seal.h"
#include "toolkit/sources.h"
#include "toolkit/store.h"

namespace cukiln::toolkit {
namespace {

Strings pip_command() {
  for (const char* name : {"pip3", "pip"}) {
    if (const auto pip = platform::find_program(name)) return {*pip};
  }
  if (const auto python = platform::find_program(kWindows ? "py" : "python3")) {
    return {*python, "-m", "pip"};
  }
  throw Error(
      {.message = "wheels need pip, which is not on PATH", .hint = "install Python with pip"});
}

Strings wheel_tags(const std::string& platform) {
  if (platform == "win-64") return {"win_amd64"};
  if (platform == "win-arm64") return {"win_arm64"};
  const std::string cpu = platform == "linux-64" ? "x86_64" : "aarch64";
  Strings tags = {"manylinux2014_" + cpu};
  for (int glibc = 5; glibc <= 28; ++glibc) tags.push_back(fmt("manylinux_2_{}_{}", glibc, cpu));
  return tags;
}

/// The one wheel that pip puts in `folder`.
fs::path pip_download(const std::string& requirement, const std::string& platform,
                      const fs::path& folder) {
  Strings argv = pip_command();
  argv.append_range(Strings{"download", "--quiet", "--no-input", "--no-deps", "--only-binary=:all:",
                            "--disable-pip-version-check", "--dest", folder, requirement});
  for (const std::string& tag : wheel_tags(platform)) argv.push_back("--platform=" + tag);
  const platform::Outcome outcome =
      platform::run({.argv = argv, .timeout = std::chrono::hours(1), .merge_stderr = true});
  if (!outcome.ok() || fs::is_empty(folder)) {
    throw Error({.message = fmt("pip cannot get {} for {}", requirement, platform),
                 .cause = mask_urls(std::string(trim(outcome.out))),
                 .hint = "check the version, or use the `redist` source"});
  }
  return fs::directory_iterator(folder)->path();
}

/// The `cuda-toolkit` package says which version of each wheel belongs to a release.
std::map<std::string, std::string> versions_in_release(const Spec& spec) {
  const auto asked = cuda::Version::parse(spec.cuda).value_or(cuda::Version{});
  const bool by_nvcc = names_nvcc_build(asked);
  const std::string any = fmt("cuda-toolkit=={}.*", by_nvcc ? asked.release().text() : spec.cuda);
  // Its versions are updates, so nvcc's own number is looked for in each, until pip has no more.
  for (std::string requirement = any;;) {
    const TempDir folder;
    const fs::path wheel = pip_download(requirement, spec.platform, folder.path());
    std::map<std::string, std::string> versions;
    visit_archive(wheel, [&](const Member& member) {
      if (!member.name.ends_with(".dist-info/METADATA")) return true;
      versions = parse_wheel_versions(member.read());
      return false;
    });
    if (!by_nvcc || std::ranges::any_of(versions, [&](const auto& pair) {
          return pair.first.starts_with("nvidia-cuda-nvcc") &&
                 (pair.second + ".").starts_with(spec.cuda + ".");
        })) {
      return versions;
    }
    requirement = fmt("{},<{}", any, split(wheel.stem().string(), '-').at(1));
  }
}

}  // namespace

Package resolve_wheel(const std::string& requirement, const std::string& platform) {
  const Staging staging("wheel-" + sha256(requirement + platform));
  fs::create_directories(staging.path());
  const fs::path wheel = pip_download(requirement, platform, staging.path());
  const Strings words = split(wheel.stem().string(), '-');
  const Package package{.name = replace_all(words.at(0), "_", "-"),
                        .version = words.at(1),
                        .build = join(std::span(words).subspan(2), "-"),
                        .sha256 = sha256_file(wheel),
                        .size = fs::file_size(wheel)};
  if (!is_intact(package_dir(package))) {
    fs::create_directories(download_path(package).parent_path());
    fs::rename(wheel, download_path(package));
  }
  return package;
}

Package resolve_nccl(int cuda_major, const std::string& version, const std::string& platform) {
  return resolve_wheel(
      fmt("nvidia-nccl-cu{}{}", cuda_major, version.empty() ? "" : "==" + version + ".*"),
      platform);
}

void download_wheel(const Package& package, const std::string& platform) {
  const fs::path path = download_path(package);
  if (fs::exists(path) && sha256_file(path) == package.sha256) return;
  const Package found = resolve_wheel(fmt("{}=={}", package.name, package.version), platform);
  if (found.sha256 == package.sha256) return;
  fs::remove(download_path(found));
  throw wrong_digest(fmt("{} {}", package.name, package.version), package.sha256, found.sha256);
}

Packages resolve_wheels(const Spec& spec, const std::vector<cuda::Part>& parts) {
  const int major = cuda::Version::parse(spec.cuda).value_or(cuda::Version{}).major();
  const auto versions = versions_in_release(spec);
  Strings requirements;
  for (const auto& [component, version, optional] : parts) {
    std::string name = replace_all(component->pypi, "{}", std::to_string(major));
    if (component->product != "cuda") {
      requirements.push_back(version.empty() ? name : fmt("{}=={}.*", name, version));
      continue;
    }
    if (major < 13) name += fmt("-cu{}", major);
    if (versions.contains(name)) {
      requirements.push_back(fmt("{}=={}", name, versions.at(name)));
    } else if (!optional) {
      throw Error(
          {.message = fmt("NVIDIA has no wheel of {} for CUDA {}", component->name, spec.cuda),
           .hint = "use the `redist` or `conda` source"});
    }
  }
  Packages packages(requirements.size());
  parallel_for(packages.size(), 6, [&](std::size_t index) {
    packages[index] = resolve_wheel(requirements[index], spec.platform);
  });
  return packages;
}

Packages resolve_pypi(const Spec& spec) {
  if (spec.components.empty()) {
    const auto [name, version] = cuda::parse_wanted(spec.name);
    return {resolve_wheel(version.empty() ? name : fmt("{}=={}.*", name, version), spec.platform)};
  }
  if (spec.is_toolkit() && cuda::Version::parse(spec.cuda) < cuda::Version{{13}}) {
    throw Error({.message = fmt("NVIDIA's wheels hold no nvcc for CUDA {}", spec.cuda),
                 .cause = "they have it from CUDA 13",
                 .hint = "use the `redist` or `conda` source",
                 .exit = Exit::kUsage});
  }
  return resolve_wheels(spec, parts_of(spec));
}

}  // namespace cukiln::toolkit
