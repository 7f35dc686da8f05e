// What ./dev sets up, and the executable that it leaves.
#include "base/json.h"
#include "support/sandbox.h"

namespace cukiln::testing {
namespace {

TEST(Executable, NeedsOnlyGlibc228) {
  if (std::string_view(CUKILN_CXX).contains("clang++")) GTEST_SKIP() << "sanitizers need more";
  const Sandbox box;
  const std::string dynamic =
      box.run({"readelf", "--dynamic", "--version-info", "--wide", executable()}).out;
  EXPECT_THAT(dynamic, Not(HasSubstr("PATH)")));
  for (const std::string_view line : lines(dynamic)) {
    if (line.contains("(NEEDED)")) {
      EXPECT_THAT(line, ::testing::ContainsRegex(R"(\[(lib(c|m|dl|rt|pthread)\.so|ld-linux))"));
    }
    if (const std::size_t at = line.find("Name: GLIBC_2."); at != std::string_view::npos) {
      EXPECT_LE(std::stoi(std::string(line.substr(at + 14))), 28) << line;
    }
  }
}

/// A machine with no conda of any kind, and a loopback server in place of micromamba's release.
class Bootstrap : public ::testing::Test, public Sandbox {
 protected:
  platform::Outcome find_conda() {
    write("serve.py", R"(import http.server, os, subprocess, sys, threading
server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
url = f"http://127.0.0.1:{server.server_port}/release"
env = {"PATH": os.path.abspath("tools"), "CUKILN_DEV_MICROMAMBA_URL": url}
sys.exit(subprocess.call(["/bin/bash", "-c", 'source "$0"; find_conda "$PWD/dev"', sys.argv[1]], env=env))
)");
    fs::create_directory(dir() / "tools");
    for (const char* tool : {"curl", "mkdir", "sha256sum", "chmod", "mv", "rm"}) {
      fs::create_symlink(*platform::find_program(tool), dir() / "tools" / tool);
    }
    return run({fs::path(CUKILN_CMAKE).replace_filename("python"), "serve.py",
                source_dir() / "tools/environment.sh"});
  }
};

TEST_F(Bootstrap, TakesTheMicromambaWithThePinnedChecksum) {
  // The release is the executable of conda-forge's package, as it is before conda installs it.
  const auto made = run(
      {"bash", "-c",
       R"(source "$0/tools/environment.sh"; ensure_environment "$PWD" conda "$0/tests/dev/micromamba.txt")",
       source_dir()});
  ASSERT_EQ(made.status, 0) << made;
  const std::string package =
      read_json(dir() / "conda/conda-meta/micromamba-2.9.0-0.json").at("extracted_package_dir");
  fs::copy_file(package + "/bin/micromamba", dir() / "release");
  const auto outcome = find_conda();
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(run({std::string(trim(outcome.out)), "--version"}).out, "2.9.0\n");
}

TEST_F(Bootstrap, RefusesAnyOther) {
  write("release", "#!/bin/sh\n");
  const auto outcome = find_conda();
  EXPECT_NE(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("does not have the SHA-256"));
  EXPECT_TRUE(fs::is_empty(dir() / "dev/bin"));
}

}  // namespace
}  // namespace cukiln::testing
