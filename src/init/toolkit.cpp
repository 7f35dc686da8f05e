// The CUDA version, architectures and components of a first config.
#include <algorithm>
#include <ranges>

#include "cuda/components.h"
#include "cuda/releases.h"
#include "init/needs.h"

namespace cukiln::init {
namespace {

/// An installed toolkit needs no download. After those, 12.9 has the most GPUs and drivers.
cuda::Version choose_version(const Machine& machine, const Needs& needs, Strings& notes) {
  std::vector<cuda::Version> versions;
  versions.reserve(machine.toolkits.size());
  for (const toolkit::Installed& found : machine.toolkits)
    versions.push_back(found.version.release());
  versions.append_range(
      std::vector<cuda::Version>{{{12, 9}}, cuda::releases().back().version(), {{11, 8}}});
  auto usable = versions | std::views::filter([&](const cuda::Version& version) {
                  return (!machine.gpu || cuda::why_cannot_build(version, *machine.gpu).empty()) &&
                         (!machine.driver || cuda::judge_runtime(version, *machine.driver).runs());
                });
  cuda::Version first = usable.empty() ? versions.front() : usable.front();
  const std::string objection = needs.objection_to(first);
  if (objection.empty()) return first;
  for (const cuda::Version& version : usable) {
    if (!needs.objection_to(version).empty()) continue;
    notes.push_back(fmt("{}, so it gets CUDA {}", objection, version.text()));
    return version;
  }
  notes.push_back(objection + ": change that");
  return first;
}

Strings choose_components(const Machine& machine, const Needs& needs, const cuda::Version& version,
                          Strings& notes) {
  const auto installed = std::ranges::find_if(
      machine.toolkits,
      [&](const toolkit::Installed& found) { return found.version.within(version); });
  Strings chosen;
  for (const std::string& name : needs.components) {
    const cuda::Component& component = *cuda::find_component(name);
    if (!component.exists_in(version)) continue;
    // One that may be optional is not worth a gigabyte, or a second toolkit.
    const bool is_dear = component.own_version() ||
                         (installed != machine.toolkits.end() &&
                          !toolkit::missing_components(installed->root, {name}, version).empty());
    if (is_dear && !needs.sure_components.contains(name)) {
      notes.push_back(
          fmt("if the build needs {0}, add \"{0}\" to `components` in [toolkit]", name));
    } else {
      chosen.push_back(name);
    }
  }
  return chosen;
}

}  // namespace

std::string toolkit_tables(const Project& project, Sketch& sketch, const Machine& machine) {
  if (!sketch.needs_toolkit) {
    sketch.build.emplace_back("cuda", "false  # it compiles no CUDA code");
    return "";
  }
  const Needs needs = needs_of(project, sketch);
  const cuda::Version version = choose_version(machine, needs, sketch.notes);
  std::string text = fmt("[matrix]\ncuda = {}\n", toml_list({version.text()}));
  if (sketch.takes_archs) {
    Strings archs = machine.gpu ? Strings{machine.gpu->text()} : Strings{"80", "90"};
    if (!machine.gpu && !cuda::why_cannot_build(version, {90}).empty()) archs = {"70"};
    text += fmt("archs = {}{}\n", toml_list(archs), machine.gpu ? "  # this machine's GPU" : "");
  }
  const Strings components = choose_components(machine, needs, version, sketch.notes);
  if (!components.empty()) text += fmt("\n[toolkit]\ncomponents = {}\n", toml_list(components));
  return text + "\n";
}

}  // namespace cukiln::init
