#include "toolkit/toolkit.h"

#include <algorithm>
#include <ranges>

#include "job/failure.h"
#include "platform/console.h"
#include "toolkit/host_compiler.h"
#include "toolkit/layout.h"
#include "toolkit/provide.h"
#include "toolkit/quirks.h"
#include "toolkit/sources.h"

namespace cukiln::toolkit {
namespace {

Toolkit describe(const Entry& entry) {
  return {.root = entry.root,
          .nvcc = entry.root / "bin" / (entry.platform.starts_with("win") ? "nvcc.exe" : "nvcc"),
          .version = entry.version,
          .source = entry.source,
          .platform = entry.platform,
          .library_dirs = library_dirs(entry.root),
          .quirks = entry.quirks,
          .identity = entry.root};
}

/// Changes when the toolkit is upgraded in place, or gains a component.
Digest stamp_of(const Installed& installed) {
  Hasher hasher;
  hasher.field(installed.root.string()).field(installed.version.text()).field(quirk_conditions());
  const fs::path target = target_dir(installed.root);
  const fs::path bin = installed.root / "bin";
  for (const fs::path& path : {bin / platform::exe("nvcc"), bin, target / "lib", target / "include",
                               target / "include/cccl/cub/device"}) {
    std::error_code missing;
    hasher.field(std::to_string(fs::last_write_time(path, missing).time_since_epoch().count()));
  }
  return hasher.digest().substr(0, 12);
}

/// Returns a root in the store that mirrors `base`, and has `patches` and a complete layout.
Entry make_overlay(const Installed& base, Entry entry, Strings patches) {
  std::ranges::sort(patches);
  const Digest digest = sha256(fmt("{} patches: {}", stamp_of(base), join(patches, " ")));
  const fs::path root = store_dir() / fmt("cuda-{}-{}-{}-{}", entry.cuda, entry.source,
                                          entry.platform, digest.substr(0, 12));
  if (auto ready = intact_entry(root)) return std::move(*ready);
  const Staging staging(root.filename());
  if (auto ready = intact_entry(root)) return std::move(*ready);
  mirror_toolkit(base.root, staging.path());
  complete_layout(staging.path(), entry.platform);
  entry.quirks.append_range(mend_quirks(staging.path(), patches));
  write_entry(staging.path(), entry);
  staging.publish(root);
  entry.root = root;
  return entry;
}

/// Returns `entry`, or an overlay of it if one of `patches` applies.
Toolkit apply_patches(const Entry& entry, const Strings& patches) {
  const fs::path include = target_dir(entry.root) / "include";
  const bool needs_overlay = std::ranges::any_of(quirks(), [&](const Quirk& quirk) {
    return std::ranges::contains(patches, quirk.name) && quirk.applies(include);
  });
  if (!needs_overlay) return describe(entry);
  const Installed base{entry.root, cuda::Version::parse(entry.version).value_or(cuda::Version{})};
  return describe(make_overlay(base, entry, patches));
}

Toolkit adopt(const Installed& installed, const Strings& patches) {
  if (const auto own = read_entry(installed.root)) return apply_patches(*own, patches);
  const Entry entry{.root = installed.root,
                    .name = std::string(kToolkitName),
                    .cuda = installed.version.release().text(),
                    .version = installed.version.text(),
                    .source = "installed",
                    .platform = platform::host_platform()};
  Toolkit toolkit = describe(entry);
  toolkit.identity += stamp_of(installed);
  // A distribution's package is spread over /usr, and mended by the distribution.
  if (installed.root == "/usr") return toolkit;
  const fs::path include = target_dir(installed.root) / "include";
  bool as_it_is = include.parent_path() == installed.root
                      ? fs::exists(installed.root / "lib64") || !fs::exists(installed.root / "lib")
                      : fs::exists(installed.root / "include/cuda_runtime.h");
  as_it_is = as_it_is || kWindows;
  for (const Quirk& quirk : quirks()) {
    if (is_unrequested_patch(quirk.name, patches) || !quirk.applies(include)) continue;
    as_it_is = as_it_is && !quirk.search_instead.empty();
    toolkit.quirks.emplace_back(quirk.name);
    toolkit.include_dirs.push_back(include / quirk.search_instead);
    toolkit.identity += quirk.name;
  }
  return as_it_is ? toolkit : describe(make_overlay(installed, entry, patches));
}

/// `others` gets what was passed over, and why.
std::optional<Installed> find_installed(const Spec& spec, const Strings& patches, Strings& others) {
  if (spec.platform != platform::host_platform()) return std::nullopt;
  for (const fs::path& root : installed_roots()) {
    const std::optional<Entry> entry = read_entry(root);
    if (entry && !intact_entry(root)) {
      others.push_back(root.string() + " is damaged");
      continue;
    }
    Strings extra_patches = entry ? entry->quirks : Strings();
    std::erase_if(extra_patches,
                  [&](const std::string& name) { return !is_unrequested_patch(name, patches); });
    if (!extra_patches.empty()) {
      others.push_back(fmt("{} has the header patch {}, which `patches` does not name",
                           root.string(), extra_patches.front()));
      continue;
    }
    const auto found = probe_installed(root);
    if (!found) continue;
    std::string fault = "is CUDA " + found->version.release().text();
    if (is_version(*found, spec.cuda)) {
      const Strings missing = missing_components(root, spec.components, found->version);
      if (missing.empty()) return found;
      fault = "lacks " + join(missing, ", ");
    }
    others.push_back(fmt("{} {}", root.string(), fault));
  }
  return std::nullopt;
}

}  // namespace

Request request_for(const config::Config& config, const std::string& cuda,
                    const std::string& platform) {
  const std::string source = config.toolkit.source.on(platform);
  return {.version = cuda,
          .platform = platform,
          .source = source.empty() ? "auto" : source,
          .components = config.toolkit.components.on(platform),
          .patches = config.toolkit.patches.on(platform),
          .image = config.toolkit.image.on(platform),
          .command = config.toolkit.run.on(platform),
          .secret_names = config.secrets,
          .project = config.project,
          .remote = config.cache_remote};
}

std::optional<Toolkit> open_toolkit(const fs::path& root) {
  if (const auto own = read_entry(root)) return describe(*own);
  return probe_installed(root).transform(
      [](const Installed& installed) { return adopt(installed, {}); });
}

Toolkit ensure_files(const Request& request) {
  const Spec spec = toolkit_spec(request);
  const bool automatic = request.source == "auto";
  if (spec.cuda.empty() && !automatic && request.source != "installed") {
    config::reject("", fmt("the `{}` source needs a CUDA version", request.source),
                   R"(add one to [matrix], such as `cuda = "13.0"`)");
  }
  const bool only_installed = request.source == "installed" || spec.cuda.empty();
  // A pin beats what happens to be installed, so that every machine builds with the same files.
  if (only_installed || (automatic && !request.locked && !pinned(spec, request))) {
    Strings others;
    const auto found = job::run_infrastructure_work([&] {
      return find_installed(spec, request.patches, others)
          .transform([&](const Installed& installed) { return adopt(installed, request.patches); });
    });
    if (found) return *found;
    if (only_installed) {
      throw Error({.message = spec.cuda.empty() ? "no CUDA toolkit that fits is installed"
                                                : spec.title() + " is not installed",
                   .cause = others.empty() ? "there is no nvcc on PATH, in CUDA_HOME or in "
                                             "/usr/local/cuda"
                                           : join(others, "; "),
                   .hint = spec.cuda.empty()
                               ? R"(name a version, as in `cuda = "13.0"`, and cukiln installs it)"
                               : "let cukiln install it, with the source `auto`",
                   .exit = Exit::kIncomplete});
    }
  }
  const Entry entry = provide(spec, request);
  return job::run_infrastructure_work([&] { return apply_patches(entry, request.patches); });
}

Toolkit ensure(const Request& request) {
  const Toolkit files = ensure_files(request);
  Toolkit toolkit =
      job::run_infrastructure_work([&] { return choose_host_compiler(files, request); });
  if (!toolkit.compiler_note.empty())
    console::status("Note", toolkit.compiler_note, console::Tone::kWarning);
  return toolkit;
}

void apply(const Toolkit& toolkit, platform::Environment& env) {
  if (toolkit.toolset) platform::enter_toolset(env, *toolkit.toolset);
  for (const char* name : {"CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDAToolkit_ROOT"}) {
    env[name] = platform::native_text(toolkit.root);
  }
  env["CUDACXX"] = toolkit.nvcc;
  if (toolkit.root != "/usr") platform::prepend_path(env, "PATH", toolkit.nvcc.parent_path());
  for (const fs::path& folder : toolkit.library_dirs | std::views::reverse) {
    platform::prepend_path(env, platform::kLibraryPath, folder);
  }
  // A bare -lcudart would otherwise find none, or another toolkit's.
  for (const char* name : {"lib64/stubs", "lib64", "lib/x64", "lib/arm64"}) {
    if (toolkit.root == "/usr" || !fs::exists(toolkit.root / name)) continue;
    platform::prepend_path(env, kWindows ? "LIB" : "LIBRARY_PATH", toolkit.root / name);
  }
  // Searched after every -I and -isystem, so a project's own copy of a library still wins.
  for (const fs::path& folder : toolkit.include_dirs) {
    platform::prepend_path(env, kWindows ? "INCLUDE" : "CPLUS_INCLUDE_PATH", folder);
  }
  // CMake's Visual Studio generators, and the projects that NVIDIA's wizard makes, read this one.
  if (const auto version = cuda::Version::parse(toolkit.version); version && kWindows) {
    env[fmt("CUDA_PATH_V{}_{}", version->major(), version->minor())] = env["CUDA_PATH"];
  }
  apply_host_compiler(toolkit, env);
}

}  // namespace cukiln::toolkit
