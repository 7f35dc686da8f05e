#include "toolkit/provide.h"

#include <algorithm>

#include "cuda/releases.h"
#include "job/failure.h"
#include "platform/console.h"
#include "toolkit/layout.h"
#include "toolkit/lock_file.h"
#include "toolkit/quirks.h"
#include "toolkit/sharing.h"
#include "toolkit/sources.h"

namespace cukiln::toolkit {
namespace {

bool copies(const std::string& source) { return source == "container" || source == "command"; }

/// In the order to try them. The choice of a toolkit's source binds a tool only where it can.
Strings sources_for(const Spec& spec, const Request& request) {
  if (spec.components.empty()) {
    // The makers of these publish wheels, which serve where there is no micromamba.
    const std::string name = cuda::parse_wanted(spec.name).name;
    const bool has_wheel = std::ranges::contains(Strings{"cmake", "ninja", "ruff", "uv"}, name);
    return has_wheel ? Strings{"conda", "pypi"} : Strings{"conda"};
  }
  const std::string& source = request.source;
  const bool has_tools = source == "conda" || source == "redist" ||
                         (source == "pypi" && !spec.name.starts_with("ncu"));
  if (spec.is_toolkit() ? source != "auto" : has_tools) return {source};
  if (spec.platform != platform::host_platform() || kWindows) return {"redist"};
  return {"conda", "redist"};
}

std::optional<Pin> find_pin(const std::vector<Pin>& pins, const Spec& spec,
                            const Request& request) {
  for (const Pin& pin : pins) {
    const bool allowed = (request.source == "auto" && !copies(pin.source)) ||
                         std::ranges::contains(sources_for(spec, request), pin.source);
    if (pin.spec == spec && allowed) return pin;
  }
  return std::nullopt;
}

/// nvcc's own version, by any source's name for its package.
std::string nvcc_version(const Pin& pin) {
  for (const Package& package : pin.packages) {
    for (const char* name : {"cuda_nvcc", "cuda-nvcc-impl", "nvidia-cuda-nvcc"}) {
      if (package.name == name) return package.version.substr(0, package.version.find(".post"));
    }
  }
  return "";
}

std::string release_of(const Pin& pin) {
  const auto version = cuda::Version::parse(nvcc_version(pin));
  return version ? version->release().text() : pin.spec.cuda;
}

fs::path root_of(const Pin& pin) {
  const std::string name = pin.spec.is_toolkit()
                               ? "cuda-" + release_of(pin)
                               : replace_all(cuda::parse_wanted(pin.spec.name).name, "/", "-");
  // A toolkit's root has no header patch, unlike one whose name lacks this field.
  const Digest digest =
      sha256(pin.digest() + quirk_conditions() + (pin.spec.is_toolkit() ? "unpatched" : ""));
  return store_dir() /
         fmt("{}-{}-{}-{}", name, pin.source, pin.spec.platform, digest.substr(0, 12));
}

/// Turns what a source left in `folder` into a root.
void finish(const Pin& pin, const fs::path& folder) {
  const Spec& spec = pin.spec;
  Entry entry{.name = spec.name,
              .asked = spec.cuda,
              .cuda = release_of(pin),
              .version = nvcc_version(pin),
              .source = pin.source,
              .platform = spec.platform,
              .components = spec.components};
  if (!spec.components.empty()) complete_layout(folder, spec.platform);
  if (spec.is_toolkit()) entry.quirks = mend_quirks(folder, {});
  for (const Package& package : pin.packages) entry.packages.push_back(package.sha256);
  write_entry(folder, entry);
}

/// Copies, and returns the pin of what came.
Pin install_by_copy(const Spec& spec, const Request& request, const Pin* expected) {
  const Staging staging("copy-" + spec.digest());
  // Another process may have made the copy while this one waited.
  if (expected != nullptr && intact_entry(root_of(*expected))) return *expected;
  console::status("Copying", fmt("{} by {}", spec.title(), request.source));
  const Pin pin{spec, request.source, fill_by_copy(spec, request, staging.path())};
  if (expected != nullptr && expected->digest() != pin.digest()) {
    throw wrong_digest("the copy of " + spec.title(), expected->packages[0].sha256,
                       pin.packages[0].sha256);
  }
  const Strings missing =
      missing_components(staging.path(), spec.components, *cuda::Version::parse(spec.cuda));
  if (!missing.empty()) {
    throw Error({.message = fmt("the copy of {} lacks {}", spec.title(), join(missing, ", ")),
                 .hint = "copy a toolkit that has it, or remove it from `components`"});
  }
  if (!intact_entry(root_of(pin))) {
    finish(pin, staging.path());
    staging.publish(root_of(pin));
  }
  return pin;
}

void install(const Pin& pin, const Request& request) {
  const fs::path root = root_of(pin);
  {
    const Staging staging(root.filename());
    if (intact_entry(root)) return;
    if (fs::exists(root)) {
      console::status("Repairing", root.string() + ", in which a file was lost or changed",
                      console::Tone::kWarning);
    }
    if (fetch_root(pin, request, root.filename(), staging.path())) return staging.publish(root);
    if (!copies(pin.source)) {
      const auto started = std::chrono::steady_clock::now();
      console::status("Installing", fmt("{} from {}", pin.spec.title(), pin.source));
      const auto in_use = platform::FileLock::acquire(store_dir() / ".locks" / "packages",
                                                      platform::FileLock::Kind::kShared);
      if (pin.source == "conda") {
        fill_from_conda(pin, staging.path(), root);
      } else {
        fill_from_archives(pin, staging.path());
      }
      finish(pin, staging.path());
      staging.publish(root);
      const std::chrono::duration<double> time = std::chrono::steady_clock::now() - started;
      return console::status("Installed", fmt("{} in {:.1f}s", pin.spec.title(), time.count()));
    }
  }
  install_by_copy(pin.spec, request, &pin);
}

/// What the same request came to before, if its root is still in the store.
std::optional<Pin> recalled(const Spec& spec, const Request& request) {
  Strings sources = sources_for(spec, request);
  if (request.source == "auto" && !spec.components.empty()) sources.emplace_back("pypi");
  for (const std::string& source : sources) {
    if (auto pin = recall_pin(spec, source); pin && fs::exists(root_of(*pin))) return pin;
  }
  return std::nullopt;
}

Pin choose(const Spec& spec, const Request& request) {
  const platform::FileLock resolving = lock("resolve-" + spec.digest());
  if (auto pin = recalled(spec, request)) return std::move(*pin);
  Pin pin = fetch_pin(spec, sources_for(spec, request), request)
                .or_else([&] { return std::optional(resolve(spec, request)); })
                .value();
  install(pin, request);
  remember_pin(pin);
  return pin;
}

}  // namespace

std::vector<cuda::Part> parts_of(const Spec& spec) {
  return cuda::expand_components(
      spec.components, cuda::Version::parse(spec.cuda).value_or(cuda::releases().back().version()));
}

bool names_nvcc_build(const cuda::Version& version) { return version.part(2) >= 20; }

Spec toolkit_spec(const Request& request) {
  Spec spec{.name = std::string(kToolkitName),
            .cuda = request.version,
            .platform = request.platform,
            .components = request.components};
  spec.components.emplace_back("nvcc");
  std::ranges::sort(spec.components);
  spec.components.erase(std::ranges::unique(spec.components).begin(), spec.components.end());
  if (copies(request.source)) {
    spec.recipe =
        sha256(request.source == "command" ? request.command : request.image).substr(0, 16);
  }
  const auto version = cuda::Version::parse(request.version);
  if (!version) return spec;
  if (const std::string why = cuda::why_unavailable(*version, spec.platform); !why.empty()) {
    config::reject("", why, "use a newer CUDA version, or another platform");
  }
  return spec;
}

Spec tool_spec(const std::string& tool, const Request& context) {
  const auto [name, version] = cuda::parse_wanted(tool);
  Spec spec{.name = version.empty() ? name : name + "@" + version, .platform = context.platform};
  if (spec.name.empty() || spec.name[0] == '-' || spec.is_toolkit() ||
      spec.name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.@") !=
          std::string::npos) {
    config::reject("", fmt("`{}` is not a tool", tool), R"(write it like "cmake" or "ncu@2026.2")");
  }
  const cuda::Component* component = cuda::find_component(name);
  if (component == nullptr) return spec;
  // A part of CUDA is versioned as CUDA is: "compute-sanitizer@12.8".
  const bool own = component->own_version() && !version.empty();
  if (!own || component->product != "cuda") {
    const bool given = !own && !version.empty();
    spec.cuda = config::checked_axis_value(
        "cuda", {given                     ? version
                 : context.version.empty() ? std::to_string(cuda::releases().back().major)
                                           : context.version});
  }
  spec.components = {config::checked_component({own ? spec.name : name})};
  spec.name = spec.components[0];
  return spec;
}

std::optional<Pin> pinned(const Spec& spec, const Request& request) {
  return find_pin(parse_pins(request.pins, "the bundle's lock"), spec, request).or_else([&] {
    return find_pin(read_lock(request.project), spec, request);
  });
}

std::optional<Pin> find_pending_pin(const Spec& spec, const Request& request) {
  return find_pin(read_pending_pins(request.project), spec, request);
}

Pin resolve(const Spec& spec, const Request& request) {
  const Strings sources = sources_for(spec, request);
  if (copies(sources[0])) return install_by_copy(spec, request, nullptr);
  Strings failures;
  for (const std::string& source : sources) {
    try {
      console::status("Resolving", fmt("{} from {}", spec.title(), source));
      Pin pin{spec, source,
              source == "conda"  ? resolve_conda(spec)
              : source == "pypi" ? resolve_pypi(spec)
                                 : resolve_redist(spec)};
      std::ranges::sort(pin.packages, {}, &Package::name);
      // Reading it back checks what the source said, as if it came from a lock.
      return parse_pins(format_pins({pin}), fmt("the answer of {}", source)).at(0);
    } catch (const Error& error) {
      if (sources.size() == 1 || error.problem().exit == Exit::kUsage) throw;
      const std::string& cause = error.problem().cause;
      failures.push_back(fmt("{}: {}{}", source, error.what(), cause.empty() ? "" : ": " + cause));
    }
  }
  throw Error({.message = fmt("no source has {}", spec.title()),
               .cause = join(failures, "\n         "),
               .hint = "check the version and the network; `cukiln doctor` shows what is here"});
}

Entry provide(const Spec& spec, const Request& request) {
  std::optional<Pin> pin = pinned(spec, request);
  const bool was_pinned = pin.has_value();
  if (!was_pinned && request.locked) {
    throw Error({.message = fmt("{} does not pin {}, and --locked forbids changing it", kLockName,
                                spec.title()),
                 .cause = "the lock is missing, or its version, source or components differ",
                 .hint = "run `cukiln toolkit lock`, and commit the lock"});
  }
  return job::run_infrastructure_work([&] {
    if (!pin) pin = find_pending_pin(spec, request);
    if (!pin) pin = recalled(spec, request);
    if (!pin) {
      pin = choose(spec, request);
    } else if (!intact_entry(root_of(*pin))) {
      install(*pin, request);
      remember_pin(*pin);
    }
    if (!was_pinned) record_new_pin(*pin, request);
    const auto entry = read_entry(root_of(*pin));
    if (!entry) throw Error(fmt("{} was removed while it was being installed", spec.title()));
    share_root(*pin, request, entry->root);
    return *entry;
  });
}

}  // namespace cukiln::toolkit
