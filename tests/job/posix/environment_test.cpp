// What the commands of a job see, and whose fault a failure is.
#include "job/project.h"

namespace cukiln::testing {
namespace {

std::string make_command_build(std::string_view keys) {
  return fmt("[build.b]\nkind = 'command'\n{}\n", keys);
}

TEST(JobScripts, EveryKindStopsAtAFailure) {
  for (const char* script : {"false\ntrue", "false | cat"}) {
    for (const char* table :
         {"[check.c]\nrun", "[build.b]\nkind = 'command'\ncuda = false\nrun",
          "[test.t]\ngpu = false\nrun", "[test.t]\ngpu = false\nrun = 'true'\nsetup"}) {
      const Sandbox box;
      box.write("cukiln.toml", fmt("{} = '''{}'''\n", table, script));
      EXPECT_THAT(box.cukiln({"run"}), Exits(1)) << table << script;
    }
    const Sandbox box;
    box.write("cukiln.toml", fmt("[toolkit]\nsource = 'command'\nrun = '''{}'''\n", script));
    EXPECT_THAT(box.cukiln({"toolkit", "install", "12.8"}),
                ExitsSaying(3, "command exited with 1"));
  }
}

TEST(JobEnvironment, OnlyTheConfigSetsTestFilters) {
  Sandbox box;
  box.env.insert({{"GTEST_FILTER", "A.*"}, {"PYTEST_ADDOPTS", "-k a"}, {"GTEST_ROOT", "/opt"}});
  const std::string keys =
      "env = { PYTEST_ADDOPTS = '-x' }\nrun = 'test \"$GTEST_FILTER,$PYTEST_ADDOPTS,$GTEST_ROOT\" "
      "= ,-x,/opt'\n";
  box.write("cukiln.toml",
            make_command_build("cuda = false\n" + keys) + "[test.t]\ngpu = false\n" + keys);
  EXPECT_THAT(box.cukiln({"run"}), Exits(0));
}

TEST(JobEnvironment, TheConfigOverridesTheToolkitsVariables) {
  const Sandbox box;
  write_stub_toolkit(box, "../sdk/12.8", "12.8");
  const std::string keys =
      "env = { CUDA_HOME = '/a', CUDACXX = '/b', PATH = '/usr/bin:/bin' }\n"
      "run = 'test $CUDA_HOME$CUDACXX$CUDA_PATH = /a/b{cuda_root}; nvcc --version | grep V12.8'\n";
  box.write("cukiln.toml", make_toolkit_table(box) + make_command_build("cuda = '12.8'\n" + keys) +
                               "[test.t]\nbuild = 'b'\ngpu = false\n" + keys);
  EXPECT_THAT(box.cukiln({"run"}), Exits(0));
}

TEST(JobEnvironment, PackagesOfOneRunReachNoOtherRun) {
  const Sandbox box;
  const std::string check =
      "[check.c]\ntools = ['python']\nrun = 'python -c \"import added_by_setup\"'\n";
  box.write("cukiln.toml",
            check +
                "setup = '''touch $(python -c 'import site; print(site.getsitepackages()[0])' | "
                "grep .cukiln)/added_by_setup.py'''\n");
  EXPECT_THAT(box.cukiln({"run"}), Exits(0));
  box.write("cukiln.toml", check);
  EXPECT_THAT(box.cukiln({"run"}), ExitsSaying(1, "No module named 'added_by_setup'"));
}

TEST(JobSecrets, CredentialsAreWithheldOnlyIfTheRemoteUsesThem) {
  for (const bool has_remote : {false, true}) {
    Sandbox box;
    Sandbox test_machine;
    const platform::Environment variables = {{"AWS_SECRET_ACCESS_KEY", "aws-value"},
                                             {"LICENCE", "licence-value"},
                                             {"CI_JOB_TOKEN", "token-value"},
                                             {"AWS_ENDPOINT_URL", "http://127.0.0.1:9"}};
    for (Sandbox* machine : {&box, &test_machine}) machine->env.insert_range(variables);
    const std::string script =
        "'echo \"[$AWS_SECRET_ACCESS_KEY] [$LICENCE] [$CI_JOB_TOKEN]\"; false'\n";
    box.write("cukiln.toml", "secrets = ['LICENCE']\n[check.c]\nrun = " + script +
                                 make_command_build("cuda = false\nrun = 'true'") +
                                 "[test.t]\nbuild = 'b'\ngpu = false\nrun = 'true'\nsetup = " +
                                 script + (has_remote ? "[cache]\nremote = 's3://bucket'\n" : ""));
    const char* expected = has_remote ? "[] [***] [***]" : "[***] [***] [***]";
    EXPECT_THAT(box.cukiln({"run", "check"}), ExitsSaying(1, expected));
    ASSERT_THAT(box.cukiln({"build"}), Exits(0));
    ship_bundle(box, test_machine);
    EXPECT_THAT(test_machine.cukiln({"test", "bundle.tar.zst"}), ExitsSaying(1, expected));
  }
}

TEST(JobSecrets, ABuildOfAPullRequestHasItsScopeWithoutTheCiVariables) {
  Sandbox box;
  box.env.insert_or_assign("GITHUB_EVENT_NAME", "pull_request");
  box.env.insert_or_assign("GITHUB_REF", "refs/pull/7/merge");
  box.write("a.c", "int a;\n");
  box.write("cukiln.toml",
            "[cache]\nremote = '../remote'\n" +
                make_command_build(
                    "cuda = false\nrun = '''unset GITHUB_REF "
                    "GITHUB_EVENT_NAME\n$CMAKE_C_COMPILER_LAUNCHER gcc -c a.c -o {build_dir}/a.o\n"
                    "$CMAKE_C_COMPILER_LAUNCHER cache flush'''"));
  ASSERT_THAT(box.cukiln({"build"}), Exits(0));
  EXPECT_TRUE(fs::exists(box.dir() / "../remote/pr"));
  EXPECT_FALSE(fs::exists(box.dir() / "../remote/main"));
}

TEST(JobSecrets, TheContainerOfCibuildwheelGetsThePullRequestsScope) {
  Sandbox box;
  box.env["CI_MERGE_REQUEST_IID"] = "7";
  box.write("pyproject.toml", "");
  // The stub prints the variables that the real one would pass into the container.
  box.write_script(
      "../bin/cibuildwheel",
      "#!/bin/sh\nfor name in $CIBW_ENVIRONMENT_PASS_LINUX; do env | grep ^$name=; done; exit 1\n");
  box.write_script("../bin/uv", "#!/bin/sh\nexit 1\n");
  platform::prepend_path(box.env, "PATH", box.dir().parent_path() / "bin");
  box.write("cukiln.toml", "[build.w]\nkind = 'wheel'\ncuda = false\nbuilder = 'cibuildwheel'\n");
  EXPECT_THAT(box.cukiln({"build"}), ExitsSaying(1, "CUKILN_REMOTE_SCOPE=7\n"));
}

TEST(JobFailures, AToolkitThatCannotBeDownloadedIsNotTheProjectsFault) {
  Sandbox box;
  box.env["CUKILN_REDIST_URL"] = "http://127.0.0.1:9/";
  box.write("cukiln.toml",
            "[toolkit]\nsource = 'redist'\n" + make_command_build("cuda = '12.8'\nrun = 'true'"));
  EXPECT_THAT(box.cukiln({"run"}), Exits(3));
}

TEST(JobFailures, AFullDiskIsNotTheProjectsFault) {
  const Sandbox box;
  box.write("cukiln.toml",
            make_command_build("cuda = false\nrun = 'LC_ALL=C cat cukiln.toml >/dev/full'"));
  EXPECT_THAT(box.cukiln({"run"}), ExitsSaying(3, "a disk is full"));
}

TEST(JobFailures, AnUnreachableIndexDiffersFromAMissingPackage) {
  Sandbox box;
  box.write("cukiln.toml", "[test.t]\ngpu = false\nrequirements = ['absent']\nrun = 'true'\n");
  box.env["PIP_RETRIES"] = "0";
  box.env["PIP_CONFIG_FILE"] = "/dev/null";
  for (const char* name : {"PIP_FIND_LINKS", "PIP_EXTRA_INDEX_URL"}) box.env.erase(name);
  box.env["PIP_INDEX_URL"] = "http://127.0.0.1:9/simple";
  EXPECT_THAT(box.cukiln({"run"}), ExitsSaying(3, "package index cannot be reached"));
  box.write("../index/absent/index.html", "<!DOCTYPE html><html></html>");
  box.env["PIP_INDEX_URL"] = fmt("file://{}/index", box.dir().parent_path().string());
  EXPECT_THAT(box.cukiln({"run"}), Exits(1));
}

TEST(JobFailures, ABuildWorksWithAHomeThatCannotBeWritten) {
  Sandbox box;
  write_stub_toolkit(box, "../cuda", "12.8");
  box.env["CUDACXX"] = box.dir().parent_path() / "cuda/bin/nvcc";
  // Unlike permissions, a file in the path stops root too.
  box.write("../file", "");
  box.env["CUKILN_HOME"] = box.dir().parent_path() / "file/home";
  box.write("cukiln.toml",
            make_command_build("tools = ['gcc']\nrun = 'nvcc --version | grep V12.8'"));
  EXPECT_THAT(box.cukiln({"run"}), Exits(0));
  box.write("cukiln.toml",
            make_toolkit_table(box) + make_command_build("cuda = '12.9'\nrun = 'true'"));
  EXPECT_THAT(box.cukiln({"run"}), Exits(3));
}

}  // namespace
}  // namespace cukiln::testing
