// `reuse = true` on whole projects: whatever can change a test's verdict makes it run again.
#include "base/json.h"
#include "pipeline/project.h"

namespace cukiln::testing {
namespace {

class ReusedPass : public ::testing::Test, public Sandbox {
 protected:
  void SetUp() override {
    env["PATH"] = "/usr/bin:/bin";  // Reuse lists the packages of the Python on PATH.
  }

  [[nodiscard]] bool was_reused() const {
    return read_json(expand_glob(dir(), ".cukiln/results/test-*").at(0))
        .at("cases")
        .at(0)
        .value("reused", false);
  }

  void run_script(const std::string& script) const {
    ASSERT_THAT(run({"sh", "-ec", script}), Exits(0));
  }

  void write_cmake_project(const std::string& commands, const std::string& test_keys = "") {
    offer_cmake(*this);
    write("cukiln.toml",
          "[build.app]\nkind = 'cmake'\ncuda = false\n"
          "[test.unit]\nbuild = 'app'\ngpu = false\nreuse = true\n" +
              test_keys);
    write("CMakeLists.txt",
          "cmake_minimum_required(VERSION 3.20)\nproject(reused C)\nenable_testing()\n" + commands);
  }
};

TEST_F(ReusedPass, EndsWithALinkAModeADirectoryAVariableOrAnExternalFile) {
  const fs::path external = home() / "external";
  replace_file(external / "input", "good\n");
  write_script(external / "tool", "#!/bin/sh\nexit 0\n");
  platform::prepend_path(env, "PATH", external);
  env["EXTERNAL"] = external;
  write("cukiln.toml", fmt(R"([test.unit]
gpu = false
reuse = true
files = ["data"]
run = "data/check.sh && tool && grep good '{}/input'"
)",
                           external.string()));
  write_script(
      "data/check.sh",
      "#!/bin/sh\ngrep good data/link && test ! -d data/extra && test -z \"$CI_STRICT\"\n");
  write("data/first", "good\n");
  write("data/second", "bad\n");
  run_script("ln -s first data/link");
  ASSERT_THAT(cukiln({"run"}), Exits(0));

  const std::pair<const char*, const char*> edits_and_reversals[] = {
      {"ln -sf second data/link", "ln -sf first data/link"},
      {"chmod -x data/check.sh", "chmod +x data/check.sh"},
      {"mkdir data/extra", "rmdir data/extra"},
      {"sed -i s/good/bad/ $EXTERNAL/input", "sed -i s/bad/good/ $EXTERNAL/input"},
      {"sed -i s/0/1/ $EXTERNAL/tool", "sed -i s/1/0/ $EXTERNAL/tool"}};
  for (const auto& [edit_script, reversal_script] : edits_and_reversals) {
    run_script(edit_script);
    EXPECT_THAT(cukiln({"run"}), Exits(1)) << edit_script;
    run_script(reversal_script);
    EXPECT_THAT(cukiln({"run"}), Exits(0)) << reversal_script;
  }
  env["CI_JOB_ID"] = "7";
  EXPECT_THAT(cukiln({"run"}), Exits(0));
  EXPECT_TRUE(was_reused()) << "no file names CI_JOB_ID";
  env["CI_STRICT"] = "1";
  EXPECT_THAT(cukiln({"run"}), Exits(1));
}

TEST_F(ReusedPass, EndsWithAProgramThatADataFileNames) {
  write_cmake_project(R"(
add_executable(driver driver.c)
add_executable(worker worker.c)
configure_file(commands.txt commands.txt COPYONLY)
add_test(NAME driver COMMAND driver)
add_test(NAME worker COMMAND worker)
)",
                      "filter = 'driver'\n");
  write("commands.txt", "./worker\n");
  write("driver.c",
        "#include <stdlib.h>\nint main(void) { return system(\"sh commands.txt\") != 0; }\n");
  write("worker.c", "int main(void) { return 0; }\n");
  ASSERT_THAT(cukiln({"run"}), Exits(0));
  write("worker.c", "int main(void) { return 1; }\n");
  EXPECT_THAT(cukiln({"run"}), Exits(1));
}

TEST_F(ReusedPass, IsRuledOutByACompiledInCheckoutPath) {
  write_cmake_project(R"(
add_executable(reader reader.c)
target_compile_definitions(reader PRIVATE INPUT="${PROJECT_SOURCE_DIR}/input.txt")
add_test(NAME reader COMMAND reader)
)");
  write("reader.c",
        "#include <stdio.h>\nint main(void) { return getc(fopen(INPUT, \"r\")) != 'y'; }\n");
  write("input.txt", "y");
  ASSERT_THAT(cukiln({"run"}), Exits(0));
  write("input.txt", "n");
  EXPECT_THAT(cukiln({"run"}), Exits(1));
}

TEST_F(ReusedPass, NeedsTheRunnersWholeDriverVersion) {
  write("cukiln.toml",
        "[runner.box]\ngpu = 'sm_90'\ndriver = 'r580.65.06'\n"
        "[test.unit]\ngpu = 'box'\nreuse = true\nrun = 'true'\n");
  ASSERT_THAT(cukiln({"build"}), Exits(0));
  ASSERT_THAT(cukiln({"unpack", bundles_of(*this).at(0), home() / "unpacked"}), Exits(0));
  EXPECT_EQ(read_json(home() / "unpacked/manifest.json").at("jobs").at(0).at("driver"),
            "580.65.06");
}

TEST_F(ReusedPass, UsesTheProjectsRemoteFromASubdirectory) {
  write("cukiln.toml",
        "[cache]\nremote = 'shared'\n[test.unit]\ngpu = false\nreuse = true\nrun = 'true'\n");
  write(".gitignore", "shared\n");
  run_script("git init --quiet; mkdir shared subdirectory");
  ASSERT_THAT(cukiln({"-C", "subdirectory", "run"}), Exits(0));
  EXPECT_TRUE(fs::is_empty(dir() / "subdirectory"));
  env["CUKILN_HOME"] = home() / "second";
  ASSERT_THAT(cukiln({"run"}), Exits(0));
  EXPECT_TRUE(was_reused());
}

}  // namespace
}  // namespace cukiln::testing
