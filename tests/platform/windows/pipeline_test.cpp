// cukiln.exe from a config to the gate, on real programs and DLLs.
#include "base/glob.h"
#include "bundle/open.h"
#include "support/actor.h"

namespace cukiln::testing {
namespace {

using ::testing::UnorderedElementsAre;

class WindowsProject : public ::testing::Test, public Sandbox {
 protected:
  /// user.exe is in the project, with one of its DLLs. Only PATH leads to the others.
  void SetUp() override {
    const fs::path built = helper("user").parent_path();
    write(project_ / "bin/user.exe", read_file(helper("user")));
    write(project_ / "bin/OUTER.dll", read_file(built / "outer.dll"));
    for (const char* name : {"inner.dll", "late.dll"})
      write(dir() / "vendor" / name, read_file(built / name));
    write(project_ / "data/größe.txt", "1");
    platform::prepend_path(env, "PATH", dir() / "vendor");
  }

  platform::Outcome in_project(Strings words) const {
    words.insert_range(words.begin(), Strings{"-C", platform::native_text(project_)});
    return cukiln(words);
  }

  /// Builds, and runs the one bundle where nothing else is left.
  platform::Outcome build_and_test_elsewhere() {
    const platform::Outcome built = in_project({"build"});
    EXPECT_EQ(built.status, 0) << built;
    fs::copy_file(expand_glob(project_, ".cukiln/bundles/*.TAR.ZST").at(0),
                  other_.dir() / "b.tar.zst");
    fs::remove_all(dir() / "vendor");
    fs::rename(project_, dir() / "hidden");
    platform::Outcome tested = other_.cukiln({"test", "b.tar.zst"});
    fs::rename(dir() / "hidden", project_);
    return tested;
  }

  const fs::path project_ = dir() / "Über (x86) 日本";
  Sandbox other_;
};

TEST_F(WindowsProject, ABundleBringsItsDllsAndPassesTheGate) {
  write(project_ / "cukiln.toml",
        "\uFEFF[test.unit]\r\ngpu = false\r\nfiles = ['bin\\user.exe', 'data/*']\r\n"
        "run = '.\\bin\\user'\r\n");
  const platform::Outcome tested = build_and_test_elsewhere();
  EXPECT_EQ(tested.status, 0) << tested;
  EXPECT_THAT(tested.err, HasSubstr("3 passed"));
  const auto files = bundle::read_manifest(other_.dir() / "b.tar.zst").files;
  EXPECT_THAT(files | std::views::keys | std::ranges::to<Strings>(),
              UnorderedElementsAre("project/bin/user.exe", "project/bin/OUTER.dll", "lib/inner.dll",
                                   "lib/late.dll", "project/data/größe.txt"));

  EXPECT_EQ(in_project({"gate"}).status, 3);
  fs::copy(other_.dir() / ".cukiln/results", project_ / ".cukiln/results",
           fs::copy_options::overwrite_existing);
  EXPECT_EQ(in_project({"gate"}).status, 0);
  write(project_ / "data/größe.txt", "2");
  EXPECT_EQ(in_project({"gate"}).status, 3);
}

TEST_F(WindowsProject, AMissingDllIsNamedAndNeverPasses) {
  write(project_ / "cukiln.toml",
        "[test.unit]\ngpu = false\nfiles = 'bin/*'\nrun = 'bin/user.exe'");
  fs::remove(dir() / "vendor/inner.dll");
  const platform::Outcome outcome = in_project({"run"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("OUTER.dll needs inner.dll"));
  EXPECT_THAT(outcome.err, HasSubstr("0xC0000135 (a DLL was not found)"));
}

TEST_F(WindowsProject, EnginesThatNeedLinuxSaySo) {
  write(project_ / "cukiln.toml", "[check.c]\nrun = 'exit 0'");
  for (const char* place : {"slurm://gpu", "ssh://localhost"}) {
    const platform::Outcome outcome = in_project({"run", "--on", place});
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr("does not run on Windows"));
  }
}

TEST_F(WindowsProject, ACommandBuildRunsInPowerShell) {
  SKIP_WITHOUT("pwsh.exe");
  write(project_ / "cukiln.toml", R"toml(
    [build.b]
    kind = "command"
    cuda = false
    run = "mkdir 'out dir' | Out-Null; Copy-Item bin/* 'out dir'"
    outputs = { user = "out dir/user.exe" }
    [test.unit]
    build = "b"
    gpu = false
    files = "data"
    run = "{user} --gtest_output=xml:{junit}")toml");
  const platform::Outcome tested = build_and_test_elsewhere();
  EXPECT_EQ(tested.status, 0) << tested;
  EXPECT_THAT(tested.err, HasSubstr("3 passed"));
}

TEST_F(WindowsProject, ACMakeBuildsTestsAreMovedWithWhatTheyName) {
  SKIP_WITHOUT("cmake");
  SKIP_WITHOUT("ninja");
  write(project_ / "cukiln.toml",
        "[build.b]\nkind = 'cmake'\ncuda = false\n[test.unit]\nbuild = 'b'\ngpu = false");
  write(project_ / "tools/actor.exe", read_file(helper("actor")));
  write(project_ / "CMakeLists.txt", R"cmake(cmake_minimum_required(VERSION 3.25)
    project(moved NONE)
    enable_testing()
    file(COPY bin/user.exe tools/actor.exe DESTINATION programs)
    file(COPY bin/OUTER.dll DESTINATION libraries)
    add_test(NAME user COMMAND ${CMAKE_BINARY_DIR}/programs/user.exe
      WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})
    set_tests_properties(user PROPERTIES
      ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${CMAKE_BINARY_DIR}/libraries)
    file(TO_NATIVE_PATH ${CMAKE_SOURCE_DIR}/data/größe.txt native)
    string(TOLOWER ${native} native)
    add_test(NAME native COMMAND ${CMAKE_BINARY_DIR}/programs/actor.exe cat ${native} print http://a/b)
    set_tests_properties(native PROPERTIES PASS_REGULAR_EXPRESSION "^1http://a/b"))cmake");
  const platform::Outcome tested = build_and_test_elsewhere();
  EXPECT_EQ(tested.status, 0) << tested;
  EXPECT_THAT(tested.err, HasSubstr("4 passed"));
}

}  // namespace
}  // namespace cukiln::testing
