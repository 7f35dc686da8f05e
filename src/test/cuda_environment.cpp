#include "test/cuda_environment.h"

#include <ranges>

#include "base/glob.h"
#include "toolkit/libraries.h"
#include "toolkit/machine_toolkits.h"

namespace cukiln::test {
namespace {

/// Links the bundle's CUDA libraries into `directory`, also by the name without a version. Returns
/// whether there is any.
bool link_bundled_libraries(const runner::Session& session, const fs::path& directory) {
  toolkit::Paths sources = session.job.library_dirs;
  sources.append_range(session.bundle.manifest.library_dirs);
  for (const fs::path& source : sources) {
    for (const fs::path& file : expand_glob(source, "lib*.so.*")) {
      const std::string name = file.filename();
      if (toolkit::find_library_component(name) == nullptr) continue;
      fs::create_directories(directory);
      for (const std::string& link : {name, name.substr(0, name.find(".so.") + 3)}) {
        if (!fs::is_symlink(directory / link)) fs::create_symlink(file, directory / link);
      }
    }
  }
  return fs::exists(directory);
}

}  // namespace

CudaEnvironment::CudaEnvironment(runner::Session& session)
    : blocking_directory_(session.scratch / "not-in-the-toolkit-components") {
  const std::string& cuda = session.job.cuda;
  if (cuda.empty()) return;
  // If the config names no version, the test has that of the build's nvcc, which is no request.
  if (cuda != session.bundle.manifest.cuda) {
    machine_libraries_ = toolkit::hide_other_toolkits(cuda, session.env);
  }
  // The machine's Python packages bring their own libraries.
  if (session.config.system_packages) machine_libraries_.clear();
  if (!machine_libraries_.empty()) {
    platform::prepend_path(session.env, platform::kLibraryPath, blocking_directory_);
  }
  const fs::path root = session.scratch / "cuda";
  if (kWindows || !link_bundled_libraries(session, root / "lib64")) return;
  fs::create_directory_symlink("lib64", root / "lib");
  platform::prepend_path(session.env, platform::kLibraryPath, root / "lib64");
  for (const char* name : {"CUDA_HOME", "CUDA_PATH"}) session.env.try_emplace(name, root);
}

void CudaEnvironment::block_machine_libraries(const runner::Session& session) const {
  if (machine_libraries_.empty()) return;
  // The loader searches LD_LIBRARY_PATH before a RUNPATH, by which these may be found.
  std::set<std::string> provided_names;
  const bundle::Manifest& manifest = session.bundle.manifest;
  for (const auto* files : {&manifest.files, &manifest.links}) {
    for (const std::string& name : *files | std::views::keys) {
      provided_names.insert(fs::path(name).filename());
    }
  }
  for (const fs::path& file :
       expand_glob(session.scratch, "python/lib/*/site-packages/**/lib*.so*")) {
    provided_names.insert(file.filename());
  }
  // An empty file ends the search with an error, before it reaches the machine's directories.
  for (const std::string& name : machine_libraries_) {
    if (!provided_names.contains(name)) replace_file(blocking_directory_ / name, "");
  }
}

}  // namespace cukiln::test
