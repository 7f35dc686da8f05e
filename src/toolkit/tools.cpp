// Programs other than nvcc.
#include <algorithm>
#include <ranges>

#include "base/glob.h"
#include "job/failure.h"
#include "platform/process.h"
#include "toolkit/layout.h"
#include "toolkit/provide.h"
#include "toolkit/sources.h"

namespace cukiln::toolkit {
namespace {

using cuda::Version;

std::optional<fs::path> find_python(const std::string& wanted, const fs::path& project) {
  // The name on PATH may be a version manager's stand-in, which only works where it is.
  const std::string script =
      "import ensurepip, sys, sysconfig\n"
      "print(sys.executable)\n"
      "print('%d.%d.%d' % sys.version_info[:3])\n"
      "print('t' if sysconfig.get_config_var('Py_GIL_DISABLED') else '-')";
  const bool free_threaded = wanted.ends_with('t');
  const auto version = Version::parse(wanted.substr(0, wanted.size() - (free_threaded ? 1 : 0)));
  if (!version && !wanted.empty()) return std::nullopt;
  std::vector<Strings> commands = {{"python" + wanted}, {"python3"}};
  if (kWindows) commands = {{"python"}, {"py", "-" + (wanted.empty() ? "3" : wanted)}};
  for (Strings& argv : commands) {
    if (!platform::find_program(argv[0])) continue;
    argv.append_range(Strings{"-X", "utf8", "-I", "-c", script});
    const std::string out = platform::run({.argv = argv}).out;
    const auto facts = lines(out);
    if (facts.size() < 3 || (facts[2] == "t") != free_threaded) continue;
    if (version && !Version::parse(facts[1]).value_or(Version{}).within(*version)) continue;
    const fs::path real = fs::canonical(facts[0]);
    // python.org puts python3.14t.exe beside a python.exe that has the GIL.
    if (kWindows && platform::program_name(real) != "python") continue;
    return folder_of_links({{"python", real}, {"python3", real}}, project);
  }
  return std::nullopt;
}

bool has_program(const fs::path& folder, const std::string& name) {
  return platform::find_program(folder / name, "").has_value();
}

/// The folder with a component's program, or with its library if it has no program.
std::optional<fs::path> folder_in(const fs::path& root, const cuda::Component& component,
                                  const fs::path& project) {
  if (component.marker.starts_with("bin/")) {
    const std::string name = fs::path(component.marker).filename();
    if (kWindows && has_program(root / "nsight-compute", name)) return root / "nsight-compute";
    const auto program = platform::find_program(root / component.marker, "");
    if (!program) return std::nullopt;
    // A toolkit's bin/ would bring its nvcc along, in front of the job's own.
    if (!has_program(root / "bin", "nvcc") && !kWindows) return root / "bin";
    if (has_program(root / name, name)) return root / name;
    return folder_of_links({{name, fs::canonical(*program)}}, project);
  }
  Paths folders = library_dirs(root);
  folders.push_back(root / "lib");
  const std::string pattern =
      kWindows ? fmt("{}64_*.dll", component.name) : fmt("lib{}.so*", component.name);
  for (const fs::path& folder : folders) {
    if (!expand_glob(folder, pattern).empty()) return folder;
  }
  return std::nullopt;
}

/// Where a package that is not NVIDIA's has its programs. Most wheels have theirs at the top.
Paths program_folders(const fs::path& root) {
  Paths folders;
  for (const char* name : {"Library/bin", "Scripts", "bin"}) {
    if (fs::exists(root / name)) folders.push_back(root / name);
  }
  if (kWindows || folders.empty()) folders.push_back(root);
  return folders;
}

std::optional<fs::path> find_component(const Spec& spec, const Request& context) {
  const auto [name, version] = cuda::parse_wanted(spec.name);
  const cuda::Component& component = *cuda::find_component(name);
  if (component.name == "ncu") {
    Paths programs = kWindows ? expand_glob(platform::variable("ProgramFiles"),
                                            "NVIDIA Corporation/Nsight Compute */ncu.bat")
                              : expand_glob("/opt/nvidia/nsight-compute", "*/ncu");
    for (const fs::path& root : installed_roots()) {
      programs.append_range(expand_glob(root, "nsight-compute*/ncu"));
    }
    if (const auto on_path = platform::find_program("ncu")) programs.push_back(*on_path);
    for (const fs::path& ncu : programs | std::views::reverse) {
      if (!has_version(ncu, version)) continue;
      if (!has_program(ncu.parent_path(), "nvcc")) return ncu.parent_path();
      return folder_in(ncu.parent_path().parent_path(), component, context.project);
    }
    return std::nullopt;
  }
  if (!version.empty()) return std::nullopt;
  // An older sanitizer can report a clean run of code that it cannot even start.
  const bool any = context.version.empty() && spec.cuda.size() == 2;
  const Version least = any ? Version{} : Version::parse(spec.cuda)->release();
  for (const fs::path& root : installed_roots()) {
    const auto folder = folder_in(root, component, context.project);
    const auto toolkit = folder ? probe_installed(root) : std::nullopt;
    if (toolkit && toolkit->version >= least) return folder;
  }
  const auto alone = component.marker.starts_with("bin/")
                         ? platform::find_program(fs::path(component.marker).filename())
                         : std::nullopt;
  if (alone && !has_program(alone->parent_path(), "nvcc")) return alone->parent_path();
  return std::nullopt;
}

std::optional<fs::path> find_tool(const Spec& spec, const Request& context) {
  if (spec.platform != platform::host_platform()) return std::nullopt;
  if (!spec.components.empty()) return find_component(spec, context);
  const auto [name, version] = cuda::parse_wanted(spec.name);
  if (name == "python") return find_python(version, context.project);
  const auto program = platform::find_program(name);
  if (!program || !has_version(*program, version)) return std::nullopt;
  return folder_of_links({{name, *program}}, context.project);
}

}  // namespace

Paths ensure_tools(const Strings& tools, const Request& context) {
  Paths folders;
  for (const std::string& tool : tools) {
    const Spec spec = tool_spec(tool, context);
    std::optional<fs::path> folder;
    if (!pinned(spec, context)) {
      folder = job::run_infrastructure_work([&] { return find_tool(spec, context); });
    }
    Paths own;
    if (!folder) {
      const fs::path root = provide(spec, context).root;
      if (!spec.components.empty()) {
        folder = folder_in(root, *cuda::find_component(cuda::parse_wanted(spec.name).name),
                           context.project);
      }
      own = program_folders(root);
    }
    if (folder) own.assign(1, *folder);
    for (const fs::path& one : own) {
      if (!std::ranges::contains(folders, one)) folders.push_back(one);
    }
  }
  return folders;
}

}  // namespace cukiln::toolkit
