#include "support/toolkits.h"

namespace cukiln::testing {
namespace {

fs::path shared_home() {
  // Beside the build environment, which checkouts may share through a link.
  return fs::canonical(source_dir() / ".dev" / "env").parent_path() / "test-home";
}

[[noreturn]] void skip(const char* why) {
  [&] { GTEST_SKIP() << why; }();
  throw ::testing::AssertionException({::testing::TestPartResult::kSkip, "", 0, why});
}

}  // namespace

fs::path toolkit_root(const std::string& version) {
  if (kWindows) skip("the shared toolkits are for Linux");
  Sandbox sandbox;
  sandbox.env["CUKILN_HOME"] = shared_home();
  const std::string out =
      platform::output_of({.argv = {executable(), "toolkit", "install", version, "--source",
                                    "conda", "--platform", "linux-64"},
                           .env = sandbox.env,
                           .dir = sandbox.dir()});
  return lines(out).back();
}

fs::path nvcc(const std::string& version) { return toolkit_root(version) / "bin" / "nvcc"; }

void fit_host_compiler(platform::Environment& env) {
  // One folder for all, as its path is part of a compile's key.
  const fs::path folder = shared_home() / "gcc-12";
  fs::create_directories(folder);
  for (const auto& [name, real] :
       {std::pair{"gcc", "gcc-12"}, {"cc", "gcc-12"}, {"g++", "g++-12"}, {"c++", "g++-12"}}) {
    const auto program = platform::find_program(real);
    if (!program) throw std::runtime_error(fmt("{} is not on PATH; run .ci/install", real));
    std::error_code made_before;
    fs::create_symlink(*program, folder / name, made_before);
  }
  platform::prepend_path(env, "PATH", folder);
}

void share_toolkits(Sandbox& sandbox, const Strings& versions) {
  if (platform::host_platform() != "linux-64") skip("the shared toolkits are for linux-64");
  for (const std::string& version : versions) {
    const fs::path root = toolkit_root(version);
    if (version != versions.front()) continue;
    platform::prepend_path(sandbox.env, "PATH", root / "bin");
    for (const char* name : {"CUDACXX", "CUDA_HOME", "CUDA_PATH"}) sandbox.env.erase(name);
  }
  fs::create_directories(sandbox.home());
  if (!fs::is_symlink(sandbox.home() / "toolkits")) {
    fs::create_directory_symlink(shared_home() / "toolkits", sandbox.home() / "toolkits");
  }
}

}  // namespace cukiln::testing
