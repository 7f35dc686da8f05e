#include "support/sandbox.h"

#include <algorithm>

namespace cukiln::platform {
std::ostream& operator<<(std::ostream& stream, const Outcome& outcome) {
  return stream << "exit " << outcome.status << "\nstdout:\n"
                << outcome.out << "\nstderr:\n"
                << outcome.err;
}
}  // namespace cukiln::platform

namespace cukiln::testing {

fs::path executable() { return fs::absolute(CUKILN_BINARY_DIR) / platform::exe("cukiln"); }
fs::path source_dir() { return fs::absolute(CUKILN_SOURCE_DIR); }

Sandbox::Sandbox() : env(platform::environment()) {
  std::erase_if(env, [](const auto& entry) {
    return std::ranges::any_of(
        std::array{"CUKILN_", "NVCC_", "GTEST_", "CTEST_", "GITHUB_", "AWS_", "MAKEFLAGS"},
        [&](const char* prefix) { return entry.first.starts_with(prefix); });
  });
  env["CUKILN_HOME"] = home();
  // A closed loopback port, so that no test can reach NVIDIA's host by default.
  env["CUKILN_REDIST_URL"] = "http://127.0.0.1:1";
  env["POWERSHELL_TELEMETRY_OPTOUT"] = "1";
  fs::create_directories(dir());
}

void Sandbox::write(const fs::path& relative, std::string_view content) const {
  replace_file(dir() / relative, content);
}

void Sandbox::write_script(const fs::path& relative, std::string_view content) const {
  write(relative, content);
  fs::permissions(dir() / relative, fs::perms::owner_exec, fs::perm_options::add);
}

std::string Sandbox::read(const fs::path& relative) const { return read_file(dir() / relative); }

platform::Outcome Sandbox::run(const Strings& argv) const {
  return platform::run({.argv = argv, .env = env, .dir = dir()});
}

platform::Outcome Sandbox::cukiln(Strings arguments) const {
  arguments.insert(arguments.begin(), executable());
  return run(arguments);
}

}  // namespace cukiln::testing
