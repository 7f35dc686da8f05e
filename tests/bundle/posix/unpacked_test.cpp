// Results from an unpacked bundle count only while it equals its manifest.
#include "pipeline/project.h"

namespace cukiln::testing {
namespace {

class UnpackedBundle : public ::testing::Test, public Sandbox {
 protected:
  void SetUp() override {
    env["PATH"] = "/usr/bin:/bin";  // Reuse lists the packages of the Python on PATH.
    write(
        "cukiln.toml",
        "[test.unit]\ngpu = false\nreuse = true\nfiles = ['data']\nrun = 'grep good data/link'\n");
    write("data/first", "good\n");
    write_script("data/second", "good too\n");
    fs::create_symlink("first", dir() / "data/link");
    fs::create_directory(dir() / "data/empty");
    ASSERT_THAT(cukiln({"run"}), Exits(0));
  }

  /// Unpacks the bundle, runs `script` in its data directory, and tests it.
  platform::Outcome test_after(const std::string& script) {
    const fs::path root = home() / "unpacked";
    fs::remove_all(root);
    fs::remove(expand_glob(dir(), ".cukiln/results/test-*").at(0));
    EXPECT_THAT(cukiln({"unpack", bundles_of(*this).at(0), root}), Exits(0));
    platform::output_of({.argv = {"sh", "-ec", script}, .dir = root / "project/data"});
    return cukiln({"test", root});
  }
};

TEST_F(UnpackedBundle, CountsOnlyIfUnmodified) {
  EXPECT_THAT(test_after("touch first; mkdir __pycache__; touch __pycache__/a.pyc"), Exits(0));
  EXPECT_THAT(cukiln({"gate"}), Exits(0));
  const std::pair<const char*, const char*> edits[] = {
      {"echo good again > first", "project/data/first"},
      {"chmod +x first", "project/data/first"},
      {"chmod -x second", "project/data/second"},
      {"ln -sf second link", "project/data/link"},
      {"rm link; cp first link", "project/data/link"},
      {"touch added", "project/data/added"},
      {"rm second", "project/data/second"},
      {"mkdir added", "project/data/added"},
      {"rmdir empty", "project/data/empty"},
      {"mkdir ../../lib; touch ../../lib/libc.so", "lib/libc.so"},
      {"sed -i 's/grep good/ls/' ../../manifest.json", "manifest.json"}};
  for (const auto& [script, modified_path] : edits) {
    EXPECT_THAT(test_after(script), ExitsSaying(0, modified_path)) << script;
    EXPECT_THAT(cukiln({"gate"}), Exits(3)) << script;
  }
}

TEST_F(UnpackedBundle, AnEditedFileIsTestedAndNotReused) {
  EXPECT_THAT(test_after("echo bad > first"), Exits(1));
}

}  // namespace
}  // namespace cukiln::testing
