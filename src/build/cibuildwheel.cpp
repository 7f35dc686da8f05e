#include "build/cibuildwheel.h"

#include <set>

#include "build/python.h"
#include "store/remote.h"

namespace cukiln::build {
namespace {

void pass_variables(Session& session, const config::Build& table) {
  // The container has none of the CI service's variables, and must not write outside this scope.
  session.env["CUKILN_REMOTE_SCOPE"] = store::get_remote_scope();
  Strings passed = {session.variable("CIBW_ENVIRONMENT_PASS_LINUX")};
  const config::Variables own = table.env.on(session.job.platform);
  for (const auto& [name, value] : session.env) {
    // The image has a host compiler of its own.
    const bool steers = starts_with_any(name, {"CUKILN_", "CUDA", "AWS_", "TORCH_", "PYTORCH_"}) &&
                        name != "CUDAHOSTCXX" && name != "CUKILN_HOME";
    if (steers || name.ends_with("_LAUNCHER") || name.ends_with("_CONSTRAINT") ||
        name == "CMAKE_ARGS" || name == "CMAKE_BUILD_PARALLEL_LEVEL" || name == "MAX_JOBS" ||
        name == "CPLUS_INCLUDE_PATH" || name == "LIBRARY_PATH" || own.contains(name)) {
      passed.push_back(name);
    }
  }
  session.env["CIBW_ENVIRONMENT_PASS_LINUX"] = trim(join(passed, " "));
}

void mount_folders(Session& session) {
  // The container's root would leave folders in this user's cache that the user cannot write to.
  Strings options = {"--env=CUKILN_HOME=" + (platform::home() / "container").string()};
  std::set<fs::path> shared = {platform::home(), platform::own_executable(),
                               session.workspace.root()};
  if (const fs::path remote = session.variable("CUKILN_REMOTE"); remote.is_absolute()) {
    shared.insert(remote);
  }
  if (session.toolkit) {
    // An overlay leads to the toolkit that it stands for.
    const fs::path& root = session.toolkit->root;
    shared.insert({root, fs::weakly_canonical(root / "bin/ptxas").parent_path().parent_path()});
    shared.erase("/usr");
    // Only the image knows its PATH, but this folder is on it.
    const fs::path script = session.state("container/nvcc");
    update_file(script,
                fmt("#!/bin/sh\nexec {} \"$@\"\n", shell_quote(session.caching_nvcc.native())));
    fs::permissions(script, fs::perms::owner_exec, fs::perm_options::add);
    options.push_back(fmt("--volume={}:/usr/local/bin/nvcc", script.native()));
  }
  for (const fs::path& path : shared) {
    fs::create_directories(path == platform::own_executable() ? path.parent_path() : path);
    options.push_back(fmt("--volume={0}:{0}", path.native()));
  }
  // The repository of a source copy reads its objects from the checkout's.
  for (fs::path directory = session.dir; is_within(directory, session.workspace.root());
       directory = directory.parent_path()) {
    if (const auto objects = read_if_present(directory / ".git/objects/info/alternates")) {
      options.push_back(fmt("--volume={0}:{0}:ro", trim(*objects)));
    }
  }
  std::string& engine = session.env.try_emplace("CIBW_CONTAINER_ENGINE", "docker").first->second;
  // cibuildwheel joins lists of the same name, and splits a word at its colon unless it is quoted.
  engine += "; create_args:";
  for (const std::string& option : options)
    engine += fmt(" '{}'", replace_all(option, "'", "'\"'\"'"));
}

}  // namespace

void steer_cibuildwheel(Session& session, const config::Build& table, const fs::path& pins) {
  platform::Environment& env = session.env;
  if (const Strings parts = split(session.job.python, '.'); parts.size() > 1) {
    const bool free_threaded = session.job.python.ends_with('t');
    env.try_emplace("CIBW_BUILD", fmt("cp{}{}{}-{}*", parts[0], parts[1],
                                      free_threaded && parts.size() > 2 ? "t" : "",
                                      kWindows ? "win" : "manylinux"));
  }
  env.try_emplace("CIBW_ARCHS", "native");
  if (!pins.empty()) {
    for (const char* name : {"PIP_CONSTRAINT", "PIP_BUILD_CONSTRAINT", "UV_BUILD_CONSTRAINT"}) {
      env[name] = file_url(pins);
    }
  }
  if (kWindows) return;
  pass_variables(session, table);
  mount_folders(session);
}

}  // namespace cukiln::build
