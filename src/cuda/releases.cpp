#include "cuda/releases.h"

#include <algorithm>
#include <ranges>

namespace cukiln::cuda {
namespace {

constexpr Release kReleases[] = {
    {11, 0, 70, 450}, {11, 1, 71, 455}, {11, 2, 72, 460}, {11, 3, 73, 465}, {11, 4, 74, 470},
    {11, 5, 75, 495}, {11, 6, 76, 510}, {11, 7, 77, 515}, {11, 8, 78, 520}, {12, 0, 80, 525},
    {12, 1, 81, 530}, {12, 2, 82, 535}, {12, 3, 83, 545}, {12, 4, 84, 550}, {12, 5, 85, 555},
    {12, 6, 85, 560}, {12, 8, 87, 570}, {12, 9, 88, 575}, {13, 0, 90, 580}, {13, 1, 91, 590},
    {13, 2, 92, 595}, {13, 3, 93, 610}, {13, 4, 94, 615},
};

struct Gpu {
  int number;
  Version first;
  int dropped_in = 0;  ///< A CUDA major.
};

const Gpu* find_gpu(int number) {
  static const std::vector<Gpu> gpus = {
      {35, {{5, 0}}, 12}, {37, {{7, 0}}, 12},   {50, {{6, 0}}, 13}, {52, {{6, 5}}, 13},
      {53, {{7, 0}}, 13}, {60, {{8, 0}}, 13},   {61, {{8, 0}}, 13}, {62, {{8, 0}}, 13},
      {70, {{9, 0}}, 13}, {72, {{9, 1}}, 13},   {75, {{10, 0}}},    {80, {{11, 0}}},
      {86, {{11, 1}}},    {87, {{11, 4}}},      {88, {{13, 0}}},    {89, {{11, 8}}},
      {90, {{11, 8}}},    {100, {{12, 8}}},     {103, {{12, 9}}},   {107, {{13, 4}}},
      {110, {{13, 0}}},   {101, {{12, 8}}, 13}, {120, {{12, 8}}},   {121, {{12, 9}}},
  };
  const auto found = std::ranges::find(gpus, number, &Gpu::number);
  return found == gpus.end() ? nullptr : &*found;
}

/// A major alone stands for its newest release.
Version widened(const Version& version) {
  if (version.parts.size() > 1) return version.release();
  return std::max(release_like(version).version(), version.release());
}

}  // namespace

std::span<const Release> releases() { return kReleases; }

const Release& release_like(const Version& version) {
  for (const Release& release : kReleases | std::views::reverse) {
    if (release.version() <= version || release.version().within(version)) return release;
  }
  return kReleases[0];
}

int minimum_driver(int cuda_major) {
  const int known = release_like({{cuda_major}}).major;
  return release_like({{known, 0}}).driver;
}

const Release& release_of_ptx(int ptx_isa) {
  const auto* found = std::ranges::lower_bound(kReleases, ptx_isa, {}, &Release::ptx_isa);
  return found == std::end(kReleases) ? releases().back() : *found;
}

std::optional<Version> parse_cuda_version(std::string_view text) {
  std::string digits = lowercase(trim(text));
  for (const std::string_view prefix : {"cuda", "-", "v"}) {
    if (digits.starts_with(prefix)) digits.erase(0, prefix.size());
  }
  auto version = Version::parse(digits);
  if (!version || version->major() < 8 || version->major() > 99 || version->parts.size() > 3) {
    return std::nullopt;
  }
  return version;
}

std::optional<Version> first_release_for(Arch arch) {
  const Gpu* gpu = find_gpu(arch.number);
  if (gpu == nullptr) return std::nullopt;
  if (arch.suffix == 0) return gpu->first;
  return std::max(gpu->first, arch.suffix == 'a' ? Version{{12, 0}} : Version{{12, 9}});
}

std::string why_cannot_build(const Version& cuda, Arch arch) {
  const Version version = widened(cuda);
  const Gpu* gpu = find_gpu(arch.number);
  if (gpu == nullptr) {
    // A release after the tables may have GPUs that they lack; its nvcc decides.
    const bool may_be_new = version > releases().back().version() && arch.number > 100;
    return may_be_new ? "" : fmt("it knows no GPU of that number");
  }
  if ((arch.suffix == 'a' && arch.number < 90) || (arch.suffix == 'f' && arch.number < 100)) {
    return "the suffix `a` exists from sm_90, and `f` from sm_100";
  }
  if (const Version first = *first_release_for(arch); version < first) {
    return fmt("{} needs CUDA {} or newer", arch.name(), first.text());
  }
  if (gpu->dropped_in == 0 || version.major() < gpu->dropped_in) return "";
  if (arch.number == 101) return "CUDA 13 renamed sm_101 to sm_110";
  return fmt("CUDA {} dropped every architecture older than sm_{}", gpu->dropped_in,
             gpu->dropped_in == 12 ? 50 : 75);
}

const Strings& platforms() {
  static const Strings all = {"linux-64", "linux-aarch64", "win-64", "win-arm64"};
  return all;
}

std::optional<std::string> parse_platform(std::string_view text) {
  const std::string name = replace_all(lowercase(trim(text)), "_", "-");
  const std::size_t dash = std::min(name.find('-'), name.size());
  const std::string system = name.substr(0, dash);
  const std::string cpu = name.substr(dash);
  const bool windows = system == "win" || system == "windows";
  if (!windows && system != "linux") return std::nullopt;
  if (cpu == "-64" || cpu == "-x86-64" || cpu == "-x64" || cpu == "-amd64") {
    return windows ? "win-64" : "linux-64";
  }
  if (cpu == "-aarch64" || cpu == "-arm64" || cpu == "-sbsa") {
    return windows ? "win-arm64" : "linux-aarch64";
  }
  return std::nullopt;
}

std::string why_unavailable(const Version& cuda, const std::string& platform) {
  if (platform != "win-arm64" || widened(cuda) >= Version{{13, 4}}) return "";
  return fmt("CUDA {} does not exist for win-arm64, which starts at CUDA 13.4", cuda.text());
}

}  // namespace cukiln::cuda
