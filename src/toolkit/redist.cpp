// NVIDIA's redistrib archives. Versions are found by asking for manifests, so a release that is
// newer than cukiln works, and a mirror needs no folder listing.
#include <algorithm>
#include <ranges>

#include "base/http.h"
#include "base/masking.h"
#include "cuda/releases.h"
#include "toolkit/catalogues.h"
#include "toolkit/download.h"
#include "toolkit/sources.h"

namespace cukiln::toolkit {
namespace {

using cuda::Version;

/// How far past the last known number to look for a newer release.
constexpr int kLookAhead = 6;

/// Other products lie beside `cuda` on NVIDIA's server, and so on a mirror of it.
std::string product_url(std::string_view product) {
  std::string base(trim(platform::variable("CUKILN_REDIST_URL")));
  if (base.empty()) base = "https://developer.download.nvidia.com/compute/cuda/redist";
  if (!base.ends_with('/')) base += '/';
  for (const std::string_view tail : {"/cuda/redist/", "/cuda/"}) {
    if (base.ends_with(tail)) return base.replace(base.size() - tail.size() + 1, 4, product);
  }
  return base;
}

struct Manifest {
  Version release;
  RedistManifest content;
};

/// Those that exist among the releases, in the same order.
std::vector<Manifest> fetch(std::string_view product, const std::vector<Version>& releases) {
  std::vector<Manifest> manifests(releases.size());
  in_background(releases.size(), 4, [&](std::size_t index, const std::stop_token& stop) {
    const std::string url =
        fmt("{}redistrib_{}.json", product_url(product), releases[index].text());
    if (const auto text = fetch_text(url, stop)) {
      manifests[index] = {releases[index], parse_redist_manifest(*text, mask_url(url))};
    }
  });
  std::erase_if(manifests, [](const Manifest& manifest) { return manifest.content.empty(); });
  return manifests;
}

/// The newest first. Numbers can be missing: there may be a 13.4.1 and no 13.4.0.
std::vector<Manifest> updates_of(std::string_view product, int major, int minor) {
  std::vector<Manifest> found;
  for (int first = 0; first < 100; first += kLookAhead) {
    std::vector<Version> releases;
    for (int i = kLookAhead; i-- > 0;) releases.push_back({{major, minor, first + i}});
    found.insert_range(found.begin(), fetch(product, releases));
    if (found.empty() || found[0].release.part(2) < first + kLookAhead - 2) break;
  }
  return found;
}

/// A component in a manifest, by whichever name that release gives it.
const RedistEntry* entry_of(const Manifest& manifest, const cuda::Component& component) {
  for (const std::string& key : split(component.redist, ' ')) {
    if (manifest.content.contains(key)) return &manifest.content.at(key);
  }
  return nullptr;
}

Version version_in(const Manifest& manifest, std::string_view component) {
  const RedistEntry* entry = entry_of(manifest, *cuda::find_component(component));
  return Version::parse(entry != nullptr ? entry->version : "").value_or(Version{});
}

/// The newest manifest that `wanted` covers; past two numbers, it may be the component's version.
/// Where `wanted` leaves a choice, one that `serves` refuses is passed over.
std::optional<Manifest> find_manifest(std::string_view product, const Version& wanted,
                                      std::string_view component, int newest_known_minor,
                                      const std::function<bool(const Manifest&)>& serves = {}) {
  if (wanted.parts.size() > 2 && (product != "cuda" || !names_nvcc_build(wanted))) {
    for (const Version& name :
         {Version{{wanted.major(), wanted.minor(), wanted.part(2)}}, wanted}) {
      for (Manifest& manifest : fetch(product, {name})) {
        if (wanted.parts.size() == 3 || version_in(manifest, component).within(wanted)) {
          return std::move(manifest);
        }
      }
    }
    return std::nullopt;
  }
  const bool any_minor = wanted.parts.size() == 1;
  for (int minor = any_minor ? newest_known_minor + kLookAhead : wanted.minor();
       minor >= wanted.minor(); --minor) {
    for (Manifest& manifest : updates_of(product, wanted.major(), minor)) {
      if (serves && !serves(manifest)) continue;
      if (wanted.parts.size() < 3 || version_in(manifest, component).within(wanted)) {
        return std::move(manifest);
      }
    }
  }
  return std::nullopt;
}

Manifest require(std::optional<Manifest> manifest, std::string_view product,
                 std::string_view what) {
  if (manifest) return std::move(*manifest);
  throw Error({.message = fmt("there is no {} among NVIDIA's redist archives", what),
               .cause = fmt("{} has no manifest for it", mask_url(product_url(product))),
               .hint = "check the version, and CUKILN_REDIST_URL if you use a mirror"});
}

/// Nsight Compute has no manifests of its own: it is in those of the releases that it came with.
std::optional<Manifest> find_nsight(const Version& wanted) {
  std::vector<Version> releases;
  for (const cuda::Release& release : cuda::releases()) releases.push_back(release.version());
  const Version last = releases.back();
  for (int i = 1; i <= kLookAhead; ++i) releases.push_back({{last.major(), last.minor() + i}});
  for (int i = 0; i < kLookAhead; ++i) releases.push_back({{last.major() + 1, i}});
  for (const Version& release : releases | std::views::reverse) {
    for (Manifest& manifest : updates_of("cuda", release.major(), release.minor())) {
      const Version version = version_in(manifest, "ncu");
      if (version.parts.empty()) continue;
      if (version.within(wanted)) return std::move(manifest);
      if (version < wanted) return std::nullopt;
    }
  }
  return std::nullopt;
}

std::optional<Package> package_of(const Manifest& manifest, const cuda::Component& component,
                                  const std::string& platform, const Version& cuda) {
  static const config::Variables folders = {{"linux-64", "linux-x86_64"},
                                            {"linux-aarch64", "linux-sbsa"},
                                            {"win-64", "windows-x86_64"},
                                            {"win-arm64", "windows-arm64"}};
  const RedistEntry* entry = entry_of(manifest, component);
  if (entry == nullptr) return std::nullopt;
  Strings places = {folders.at(platform)};
  if (platform.starts_with("linux")) places.emplace_back("linux-all");
  for (const std::string& place : places) {
    for (const std::string& build : {fmt("{}-cuda{}", place, cuda.release().text()),
                                     fmt("{}-cuda{}", place, cuda.major()), place}) {
      const auto found = std::ranges::find(entry->archives, build, &Package::build);
      if (found == entry->archives.end()) continue;
      Package package = *found;
      if (package.version.empty() || package.sha256.size() != 64) {
        throw Error(fmt("redistrib_{}.json lacks the version or the SHA-256 of {}",
                        manifest.release.text(), package.name));
      }
      package.path = fmt("{}/{}", component.product, package.path);
      return package;
    }
  }
  return std::nullopt;
}

}  // namespace

Packages resolve_redist(const Spec& spec) {
  std::optional<Manifest> release;
  Version cuda = Version::parse(spec.cuda).value_or(Version{{cuda::releases().back().major}});
  const auto of_release = [&]() -> const Manifest& {
    if (!release) {
      release = require(find_manifest("cuda", cuda, "nvcc", cuda::release_like(cuda).minor), "cuda",
                        "CUDA " + cuda.text());
    }
    return *release;
  };
  if (spec.is_toolkit()) cuda = of_release().release;
  Packages packages;
  for (const auto& [component, version, optional] : parts_of(spec)) {
    const std::string what = fmt("{} {}", component->name, version.empty() ? "release" : version);
    std::optional<Manifest> own;
    if (component->name == "nccl") {
      // NVIDIA publishes no manifests of this shape for NCCL, but it does publish wheels.
      packages.push_back(resolve_nccl(cuda.major(), version, spec.platform));
      continue;
    }
    if (component->name == "cudnn") {
      const Version wanted = Version::parse(version).value_or(Version{{9}});
      // New releases of cuDNN drop old ones of CUDA.
      const auto serves = [&](const Manifest& manifest) {
        return package_of(manifest, *component, spec.platform, cuda).has_value();
      };
      own = require(find_manifest("cudnn", wanted, "cudnn", 24, serves), "cudnn",
                    fmt("{} for CUDA {} on {}", what, cuda.major(), spec.platform));
    } else if (!version.empty()) {
      own = require(find_nsight(*Version::parse(version)), "cuda", what);
    }
    const Manifest& manifest = own ? *own : of_release();
    if (auto package = package_of(manifest, *component, spec.platform, cuda)) {
      packages.push_back(std::move(*package));
    } else if (!optional || (component->name == "cudart" && spec.is_toolkit())) {
      throw Error({.message = fmt("there is no {} for CUDA {} on {}", component->name, cuda.text(),
                                  spec.platform),
                   .cause = fmt("redistrib_{}.json lists no such archive", manifest.release.text()),
                   .hint = "use another version, or leave it out"});
    }
  }
  return packages;
}

std::string redist_url(const Package& package) {
  const std::size_t slash = package.path.find('/');
  return product_url(package.path.substr(0, slash)) +
         http::encode(package.path.substr(slash + 1), "/");
}

}  // namespace cukiln::toolkit
