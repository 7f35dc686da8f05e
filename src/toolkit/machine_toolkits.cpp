#include "toolkit/machine_toolkits.h"

#include <algorithm>

#include "base/glob.h"
#include "toolkit/layout.h"
#include "toolkit/libraries.h"
#include "toolkit/sources.h"

namespace cukiln::toolkit {
namespace {

bool is_within_any(const fs::path& path, const Paths& roots) {
  return std::ranges::any_of(roots, [&](const fs::path& root) {
    // /usr/local/cuda is no part of a toolkit in /usr.
    return stays_within(path, root) && (root != "/usr" || !stays_within(path, "/usr/local"));
  });
}

void remove_directories(platform::Environment& environment, const Paths& roots) {
  if (!environment.contains("PATH")) return;
  Strings kept = split(environment["PATH"], platform::kPathSeparator);
  std::erase_if(kept, [&](const std::string& directory) {
    return !directory.empty() && is_within_any(directory, roots);
  });
  environment["PATH"] = join(kept, std::string(1, platform::kPathSeparator));
}

}  // namespace

std::set<std::string> hide_other_toolkits(const std::string& cuda,
                                          platform::Environment& environment) {
  Paths matching_roots;
  Paths other_roots;
  for (const fs::path& root : installed_roots()) {
    const auto installed = probe_installed(root);
    (installed && is_version(*installed, cuda) ? matching_roots : other_roots).push_back(root);
  }
  std::erase_if(environment, [&](const auto& variable) {
    const auto& [name, value] = variable;
    const bool selects_toolkit = std::ranges::contains(
        Strings{"cuda_home", "cuda_path", "cuda_root", "cudatoolkit_root", "cudacxx"},
        lowercase(name));
    return selects_toolkit && !is_within_any(value, matching_roots);
  });

  Paths directories;
  if (!kWindows) {
    directories = platform::split_path_list(platform::variable(platform::kLibraryPath));
    directories.append_range(expand_glob("/usr", "lib/*-linux-gnu"));
    directories.append_range(expand_glob("/usr", "lib64"));
    directories.append_range(expand_glob("/usr/local", "cuda*/lib64"));
    for (const fs::path& root : other_roots) directories.append_range(library_dirs(root));
  }
  std::set<std::string> library_names;
  for (const fs::path& directory : directories) {
    if (is_within_any(directory, matching_roots)) continue;
    std::error_code unreadable;
    for (const fs::directory_entry& file : fs::directory_iterator(directory, unreadable)) {
      const std::string name = file.path().filename();
      const cuda::Component* component = find_library_component(name);
      // cuDNN and NCCL have no CUDA release of their own, unless they are in a toolkit.
      if (component != nullptr &&
          (!component->own_version() || is_within_any(directory, other_roots))) {
        library_names.insert(name);
      }
    }
  }
  // The bin/ of a distribution or a conda environment has other programs too.
  std::erase_if(other_roots, [](const fs::path& root) {
    return platform::find_program(root / "bin/sh", "") ||
           platform::find_program(root / "bin/python3", "");
  });
  remove_directories(environment, other_roots);
  return library_names;
}

}  // namespace cukiln::toolkit
