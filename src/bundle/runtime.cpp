#include "bundle/runtime.h"

#include <algorithm>

#include "base/glob.h"
#include "base/pattern.h"
#include "build/wheel_file.h"
#include "bundle/libraries.h"
#include "bundle/linkage.h"
#include "platform/build_host.h"
#include "platform/mapped_file.h"
#include "project/workspace.h"
#include "toolkit/libraries.h"
#include "toolkit/toolkit.h"

namespace cukiln::bundle {
namespace {

bool brings_runtime(const std::string& requirement) {
  const std::string name = replace_all(lowercase(requirement), "_", "-");
  return (name.starts_with("nvidia-cuda-runtime") || name.starts_with("cuda-toolkit")) &&
         !name.contains("extra");
}

std::string runtime_library(int major) {
  return kWindows ? fmt("cudart64_{}.dll", major == 11 ? 110 : major)
                  : fmt("libcudart.so.{}", major);
}

constexpr std::string_view kRuntimeFromWheels = "<wheels>";

/// The libraries that a wheel's extensions load; kRuntimeFromWheels if it requires NVIDIA's wheels.
Strings needs_of(const fs::path& wheel, const project::Workspace& workspace) {
  const fs::path record = workspace.state() / "wheels" / sha256("needs " + wheel.native());
  const std::string stamp = platform::change_stamp(wheel);
  Strings names = split(read_if_present(record).value_or(""), '\n');
  if (!names.empty() && names.front() == stamp) return {names.begin() + 1, names.end()};

  names.clear();
  const build::WheelFile file(wheel);
  if (std::ranges::none_of(build::header_values(file.metadata, "Requires-Dist"), brings_runtime)) {
    const TempDir scratch(workspace.state());
    for (const auto& [name, entry] : file.files) {
      if (!names_library(name)) continue;
      replace_in_pieces(scratch.path() / "member",
                        [&](const Sink& sink) { entry.member.read(sink); });
      names.append_range(read_linkage(scratch.path() / "member").value_or(Linkage{}).needed);
    }
  } else {
    names.emplace_back(kRuntimeFromWheels);
  }
  replace_file(record, stamp + "\n" + join(names, "\n"));
  return names;
}

/// Whether a file of the project in the bundle contains the name of the component's library.
bool is_library_named(const std::string& component, const Contents& contents) {
  const std::string stem = component == "nvjitlink" ? "nvJitLink" : component;
  const std::string name = kWindows ? stem + "64_" : "lib" + stem;
  return std::ranges::any_of(contents.packing.files, [&](const auto& file) {
    return file.first.starts_with("project/") && fs::is_regular_file(file.second) &&
           platform::MappedFile(file.second).bytes().contains(name);
  });
}

/// Returns the components of `request` whose libraries a test can open at run time: all of them if
/// `opens_any`, and otherwise those that the bundle's files name and do not link.
Strings find_opened_components(const toolkit::Request& request, bool opens_any,
                               const Contents& contents) {
  Strings components;
  if (opens_any) components.emplace_back("cudart");
  for (const std::string& text : request.components) {
    const std::string name = cuda::parse_wanted(text).name;
    const cuda::Component* component = toolkit::find_library_component(fmt("lib{}.so", name));
    const bool is_linked = std::ranges::any_of(contents.packing.files, [&](const auto& file) {
      return file.first.starts_with("lib/") &&
             toolkit::find_library_component(file.first.substr(4)) == component;
    });
    if (component != nullptr && (opens_any || (!is_linked && is_library_named(name, contents)))) {
      components.push_back(name);
    }
  }
  return components;
}

/// Returns the names by which the loader finds the libraries of `components`: "libnvrtc.so.12".
Strings list_libraries(const toolkit::Toolkit& toolkit, const Strings& components) {
  // The others are further names of the same files, or variants that only a library opens.
  const Pattern loader_name(R"(^\w+(\.so\.\d+|\.dll)$)");
  Strings names;
  for (const fs::path& directory : toolkit.library_dirs) {
    for (const fs::path& file : expand_glob(directory, "*")) {
      const std::string name = file.filename();
      const cuda::Component* component = toolkit::find_library_component(name);
      if (component != nullptr && std::ranges::contains(components, component->name) &&
          loader_name.found_in(name)) {
        names.push_back(name);
      }
    }
  }
  return names;
}

}  // namespace

std::optional<fs::path> add_runtime(const config::Config& config, const plan::Job& job,
                                    const plan::Job& test, const build::Products& products,
                                    Contents& contents) {
  if (test.platform != platform::host_platform()) return std::nullopt;
  const bool has_build = job.kind != plan::Kind::kTest;
  const bool own_version = !test.cuda.empty() && (test.cuda != job.cuda || !has_build);
  if (products.cuda.empty() && !own_version) return std::nullopt;
  if (std::ranges::any_of(config.test(test.name).pip_arguments(test.platform), brings_runtime)) {
    return std::nullopt;
  }
  Strings wanted;
  const std::vector<fs::path>& wheels = products.under(test.cuda).wheels;
  bool requires_runtime_wheels = false;
  for (const fs::path& wheel : wheels) {
    wanted.append_range(needs_of(wheel, {config.project}));
    requires_runtime_wheels |= std::ranges::contains(wanted, kRuntimeFromWheels);
  }
  std::erase(wanted, kRuntimeFromWheels);
  // Python code can compute the name of a library, so no scan of it shows what it opens.
  const bool opens_any = !requires_runtime_wheels && !test.cuda.empty() &&
                         (!wheels.empty() || config.test(test.name).matrix.axes.contains("cuda"));
  const toolkit::Request request = toolkit::request_for(config, test);
  Strings opened_components;
  if (!requires_runtime_wheels && !config.test(test.name).toolkit) {
    opened_components = find_opened_components(request, opens_any, contents);
  }
  if (own_version && has_build) {
    // A merged wheel tells by the runtime which of its builds to import.
    wanted.push_back(runtime_library(build::major_of(test.cuda)));
    for (const auto& [name, path] : contents.packing.files) {
      if (name.starts_with("lib/")) wanted.push_back(name.substr(4));
    }
  }
  if (wanted.empty() && opened_components.empty()) return std::nullopt;

  const toolkit::Toolkit toolkit = toolkit::ensure_files(request);
  wanted.append_range(list_libraries(toolkit, opened_components));
  const std::string folder = "runtime/" + toolkit.version;
  std::set<std::string> added;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    const std::string name = wanted[i];
    for (const fs::path& source : toolkit.library_dirs) {
      if (!fs::exists(source / name) || !added.insert(name).second) continue;
      // The build's own copy, if it is the same file, is on the test's library path already.
      const auto bundled = contents.packing.files.find("lib/" + name);
      if (bundled != contents.packing.files.end() &&
          fs::equivalent(bundled->second, source / name)) {
        contents.packing.links[folder + "/" + name] = "../../lib/" + name;
      } else {
        contents.packing.files[folder + "/" + name] = source / name;
      }
      wanted.append_range(read_linkage(source / name).value_or(Linkage{}).needed);
      for (const fs::path& other : companions_of(source / name)) wanted.push_back(other.filename());
    }
    if (starts_with_any(name, {"libcudart.so", "cudart64_"}) && !added.contains(name) &&
        job.kind != plan::Kind::kMerge) {
      throw Error({.message = fmt("{} cannot run on CUDA {}", job.id, test.cuda),
                   .place = config.test(test.name).place,
                   .cause = fmt("it loads {}, which is of another major", name),
                   .hint = "test it under versions of the major that built it"});
    }
  }
  return added.empty() ? std::nullopt : std::optional<fs::path>(fmt("{}/{}", kRoot, folder));
}

}  // namespace cukiln::bundle
