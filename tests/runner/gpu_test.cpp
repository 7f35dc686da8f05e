// What needs a GPU, on the stand-in driver: probing, observing, sharing, modes and reuse.
#include <set>

#include "platform/cuda_driver.h"
#include "runner/rig.h"
#include "support/toolkits.h"

namespace cukiln::testing {
namespace {

using runner::Status;

TEST(Gpu, NoneAndUnusableAreToldApart) {
  if (platform::has_nvidia_device()) GTEST_SKIP() << "this machine has a GPU";
  Rig rig("gpu = false");
  rig.add_test("t", actor({}));
  rig.manifest.jobs.push_back(rig.manifest.jobs[0]);
  rig.manifest.jobs[1].id = "host";
  rig.fit_gpus(0);
  EXPECT_EQ(rig.test().status, 3);
  EXPECT_EQ(rig.result.status, Status::kNotRun);
  EXPECT_EQ(rig.test({"--here"}).status, 0);
  EXPECT_EQ(rig.test({"--here", "--job", "host"}).status, 0);

  rig.write("broken", "");
  EXPECT_EQ(rig.test({"--here"}).status, 3);
  EXPECT_EQ(rig.result.status, Status::kBroken);

  fs::remove(rig.dir() / "broken");
  rig.manifest.jobs.pop_back();
  EXPECT_EQ(rig.test({"--here"}).status, 3) << "no job ran";
}

TEST(Gpu, OneThatBreaksUnderTheTestsIsTheRunnersFault) {
  SKIP_ON_WINDOWS("sh");
  Rig rig("run = 'touch $FAKE_BROKEN; false'");
  rig.fit_gpus(1);
  EXPECT_EQ(rig.test().status, 3);
  EXPECT_EQ(rig.result.status, Status::kBroken);
}

TEST(Gpu, CodeForAnotherIsRefusedOnlyIfItsTestIsChosen) {
  SKIP_ON_WINDOWS("nvcc");
  Rig rig("filter = 'ok'");
  rig.fit_gpus(1);
  rig.add_cases("ok");
  rig.write("k.cu", "__global__ void kernel() {}\n");
  fit_host_compiler(rig.env);
  ASSERT_TRUE(
      rig.run({nvcc("12.8"), "-fatbin", "-gencode=arch=compute_80,code=sm_80", "k.cu"}).ok());
  rig.add_file("for_a100", rig.read("k.fatbin"));
  rig.manifest.binaries["project/for_a100"].images = {{.kind = "cubin", .arch = "sm_80"}};
  rig.add_test("other", {rig.project() / "for_a100"});
  EXPECT_EQ(rig.test().status, 0);
  rig.configure("");
  EXPECT_THAT(rig.test().err, HasSubstr("for_a100 cannot run on sm_90"));
}

TEST(Gpu, AJobThatGaveItNoWorkFails) {
  SKIP_ON_WINDOWS("the observer");
  for (const auto& [actions, work] : {std::pair{"idle idle", "none"}, {"idle ok", "seen"}}) {
    Rig rig;
    rig.fit_gpus(1);
    rig.add_cases(actions);
    EXPECT_EQ(rig.test().status, work == std::string("none") ? 1 : 0);
    EXPECT_EQ(rig.result.gpu_work, work);
    EXPECT_EQ(rig.result.gpus.driver, "580.65.06");
    EXPECT_EQ(rig.result.gpus.devices.at(0).sm, 90);
  }
}

TEST(Gpu, OnWindowsItsWorkIsNeverClaimedToBeSeen) {
  if (!kWindows) GTEST_SKIP() << "Linux has the observer";
  Rig rig("reuse = true");
  rig.fit_gpus(1);
  rig.add_cases("ok");
  rig.test();
  const platform::Outcome outcome = rig.test();
  EXPECT_EQ(rig.verdicts(), "ok0:P");
  EXPECT_EQ(rig.result.gpu_work, "unobserved");
  EXPECT_EQ(rig.result.gpus.driver, "580.65.06");
  EXPECT_THAT(outcome.err, HasSubstr("could not be observed"));
  rig.manifest.jobs[0].mode = "cupti";
  EXPECT_THAT(rig.test().err, HasSubstr("does not run on Windows"));
}

TEST(Gpu, WorkIsSeenFromPythonToo) {
  SKIP_ON_WINDOWS("the observer");
  Rig rig(
      R"toml(run = "python3 -c 'import ctypes; ctypes.CDLL(\"libcuda.so.1\").cuLaunchKernel()'")toml");
  rig.fit_gpus(1);
  const platform::Outcome outcome = rig.test();
  EXPECT_EQ(rig.result.gpu_work, "seen") << outcome;
}

TEST(Gpu, TestsSpreadOverThoseThatAreVisible) {
  Rig rig("isolate = true\njobs = 2");
  rig.fit_gpus(2);
  rig.env["CUDA_VISIBLE_DEVICES"] = "5,3";
  rig.add_cases("slow slow");
  EXPECT_EQ(rig.test().status, 0);
  EXPECT_EQ((std::set{rig.log.at(0).at(2), rig.log.at(1).at(2)}),
            (std::set<std::string>{"3,5", "5,3"}));
}

TEST(Gpu, TheJobOrATestMayPickItsOwn) {
  for (const bool by_job : {true, false}) {
    Rig rig(by_job ? "env = { CUDA_VISIBLE_DEVICES = 1 }" : "");
    rig.fit_gpus(2);
    rig.add_cases("ok");
    if (!by_job)
      rig.manifest.tests[0].properties["ENVIRONMENT_MODIFICATION"] = {"CUDA_VISIBLE_DEVICES=set:1"};
    rig.test();
    EXPECT_EQ(rig.log.at(0).at(2), "1");
  }
}

TEST(Gpu, ATimeoutIsForATestWithTheGpuToItself) {
  Rig rig("require_gpu_work = false\njobs = 8");
  rig.fit_gpus(1);
  rig.add_test("timed", actor({"sleep", "400"}), {{"TIMEOUT", kWindows ? 2 : 0.35}});
  for (int i = 0; i < 7; ++i) rig.add_test("other", actor({"sleep", "600"}), {{"COST", 9}});
  EXPECT_EQ(rig.test().status, 0);
}

TEST(Gpu, ResourceGroupsGetTheirSlots) {
  SKIP_ON_WINDOWS("sh");
  Rig rig("require_gpu_work = false\njobs = 4");
  rig.fit_gpus(2);
  const Json group{{"requirements", {{{".type", "gpus"}, {"slots", 1}}}}};
  const Strings holds_gpu{"sh", "-c",
                          "g=${CTEST_RESOURCE_GROUP_0_GPUS:?}; mkdir $g && sleep 0.1 && rmdir $g"};
  for (const char* name : {"a", "b", "c"})
    rig.add_test(name, holds_gpu, {{"RESOURCE_GROUPS", Json::array({group})}});
  rig.add_test("three", {"false"}, {{"RESOURCE_GROUPS", {group, group, group}}});
  rig.test();
  EXPECT_EQ(rig.verdicts(), "a:P b:P c:P three:S");

  rig.add_file("spec",
               R"({"version": {"major": 1, "minor": 0}, "local": [{"gpus": [{"id": "0"}]}]})");
  for (build::Test& test : rig.manifest.tests) test.properties["FIXTURES_REQUIRED"] = {"spec"};
  rig.add_test(
      "spec", {"true"},
      {{"FIXTURES_SETUP", {"spec"}}, {"GENERATED_RESOURCE_SPEC_FILE", rig.project() / "spec"}});
  rig.test();
  EXPECT_EQ(rig.verdicts(), "a:P b:P c:P three:F spec:P");
}

TEST(Gpu, RunningOutOfMemoryWhileSharingIsNoFailureAndIsAvoidedNextTime) {
  SKIP_ON_WINDOWS("the observer");
  Rig rig("isolate = true\njobs = 2");
  rig.fit_gpus(1);
  rig.add_cases("big big");
  for (const std::size_t most_processes : {3, 2}) {
    EXPECT_EQ(rig.test().status, 0);
    EXPECT_EQ(rig.verdicts(), "big0:P big1:P");
    EXPECT_LE(rig.process_count(), most_processes);
  }
}

TEST(Gpu, ATestThatGaugesItsMemoryIsJudgedWithTheGpuToItself) {
  SKIP_ON_WINDOWS("the observer");
  Rig rig("isolate = true\njobs = 2");
  rig.fit_gpus(1);
  rig.add_cases("slow gauge");
  EXPECT_THAT(rig.test().err, HasSubstr("gauge1 (passed only with the GPU to itself)"));
  fs::remove(rig.dir() / "log.tried");
  rig.test();
  EXPECT_EQ(rig.verdicts(), "slow0:P gauge1:F") << "now it starts alone, and has no second chance";
}

TEST(Gpu, FastStartNeverJudgesATestWithStreamsOnOneQueue) {
  SKIP_ON_WINDOWS("the observer");
  const std::pair<std::string, Strings> cases[] = {
      {"", {"ok0 -", "stream1 -"}}, {"fast_start = true", {"ok0 1", "stream1 1", "stream1 -"}}};
  for (const auto& [setting, expected] : cases) {
    Rig rig("isolate = true\njobs = 1\n" + setting);
    rig.fit_gpus(1);
    rig.add_cases("ok stream");
    EXPECT_EQ(rig.test().status, 0);
    Strings runs;
    for (const Strings& row : rig.log) runs.push_back(row.at(1) + " " + row.at(3));
    EXPECT_EQ(runs, expected);
  }
}

/// A compute-sanitizer that replays a recorded log, chosen by `when` from the test's command.
void fit_sanitizer(Rig& rig, const std::string& when) {
  rig.fit_gpus(1);
  rig.manifest.jobs[0].mode = "memcheck";
  rig.manifest.jobs[0].cuda = "99.0";  // So that no installed toolkit's is new enough.
  rig.env["RECORDED"] = source_dir() / "tests/runner/recorded";
  platform::prepend_path(rig.env, "PATH", rig.dir() / "tools");
  rig.write_script("tools/compute-sanitizer", fmt(R"(#!/bin/sh
log=/dev/stdout recorded=memcheck-ok
while [ "${{1#--}}" != "$1" ]; do [ "$1" = --log-file ] && log=$2; shift 2; done
case $(tr '\0' ' ' < "$3.command") in {} esac
"$@"; cat "$RECORDED/$recorded.txt" >> "$log")",
                                                  when));
}

TEST(Sanitizer, AFindingFailsTheCaseThatCausedIt) {
  SKIP_ON_WINDOWS("sh");
  Rig rig("retries = 1");
  fit_sanitizer(rig, "*T.ok2*) recorded=memcheck;;");
  rig.add_cases("ok ok ok ok");
  EXPECT_THAT(rig.test().err, HasSubstr("in overrun(int *) at faults.cu:5"));
  EXPECT_EQ(rig.verdicts(), "ok0:P ok1:P ok2:F ok3:P");
}

TEST(Sanitizer, OnlyACleanSummaryOfARealRunPasses) {
  SKIP_ON_WINDOWS("sh");
  const std::tuple<std::string, int, std::string> cases[] = {
      {"", 0, "2 passed"},
      {"*T.ok0:T.ok1*) recorded=memcheck;;", 1, "memcheck found"},
      {"*T.ok*) log=/dev/null;;", 1, "left no summary"},
      {"*T.ok*) recorded=memcheck-host;;", 1, "saw none of the test's GPU work"},
      {"*T.ok*) set -- true;;", 1, "did not run the test"},
      {"*) exit 1;;", 3, "does not work on this machine"}};
  for (const auto& [when, exit, says] : cases) {
    Rig rig;
    fit_sanitizer(rig, when);
    rig.add_cases("ok ok");
    const platform::Outcome outcome = rig.test();
    EXPECT_EQ(outcome.status, exit) << when;
    EXPECT_THAT(outcome.err, HasSubstr(says));
  }
}

TEST(Sanitizer, MayBeABatchFileThatHidesTheTestsStatus) {
  if (!kWindows) GTEST_SKIP() << "it needs cmd.exe";
  Rig rig;
  fit_sanitizer(rig, "");
  rig.env["LOG_TEXT"] =
      platform::native_text(source_dir() / "tests/runner/recorded/memcheck-ok.txt");
  rig.write("tools/compute-sanitizer.bat", replace_all(R"(@echo off
set TOOL_LOG=
:options
set WORD=%~1
if not "%WORD:~0,2%"=="--" goto run
if "%~1"=="--log-file" set TOOL_LOG=%~f2
shift
shift
goto options
:run
"%~f1" %2 %3
if defined TOOL_LOG (type "%LOG_TEXT%" > "%TOOL_LOG%") else (type "%LOG_TEXT%")
exit /b 0
)",
                                                       "\n", "\r\n"));
  rig.add_cases("ok crash ok");
  const platform::Outcome outcome = rig.test();
  EXPECT_THAT(outcome.err, HasSubstr("0xC0000409"));
  EXPECT_EQ(rig.verdicts(), "ok0:P crash1:F ok2:P");
}

TEST(Ncu, MissingPermissionIsFoundFirst) {
  SKIP_ON_WINDOWS("sh");
  Rig rig("tools = 'ncu@1.2'\nrun = 'touch ran'");
  rig.fit_gpus(1);
  platform::prepend_path(rig.env, "PATH", rig.dir() / "tools");
  rig.write_script("tools/ncu",
                   "#!/bin/sh\necho Version 1.2.0; echo '==ERROR== ERR_NVGPUCTRPERM'; exit 1");
  const platform::Outcome outcome = rig.test();
  EXPECT_EQ(outcome.status, 3);
  EXPECT_THAT(outcome.err, HasSubstr("--cap-add=SYS_ADMIN"));
  EXPECT_FALSE(fs::exists(rig.project() / "ran"));
}

TEST(Reuse, AnyChangeThatBearsOnATestRunsItAgain) {
  SKIP_ON_WINDOWS("the observer");
  Rig rig("reuse = true");
  rig.fit_gpus(1);
  rig.add_cases("ok", true, "first_program");
  rig.add_cases("idle idle", false, "second_program");
  rig.add_file("libonly.so.1", "old");
  rig.manifest.binaries["project/first_program"].libraries = {"project/libonly.so.1"};
  const std::tuple<std::string, std::function<void()>, std::size_t> changes[] = {
      {"the first run", [] {}, 3},
      {"nothing", [] {}, 0},
      {"the run's number", [&] { rig.env["GITHUB_RUN_ID"] = "7"; }, 0},
      {"a program",
       [&] { rig.add_program("second_program", read_file(program("cases.cc")) + "x"); }, 2},
      {"a library", [&] { rig.add_file("libonly.so.1", "new"); }, 1},
      {"an argument", [&] { rig.manifest.tests[0].argv.emplace_back("second_program"); }, 1},
      {"a program it names",
       [&] { rig.add_program("second_program", read_file(program("cases.cc")) + "y"); }, 3},
      {"data", [&] { rig.add_file("input.txt", "1"); }, 3},
      {"a variable", [&] { rig.env["SEED"] = "2"; }, 3},
      {"the config", [&] { rig.configure("reuse = true\nenv = { A = 1 }"); }, 3},
      {"the GPU", [&] { rig.env["FAKE_MODEL"] = "Fake H200"; }, 3}};
  for (const auto& [what, change, runs] : changes) {
    change();
    const platform::Outcome outcome = rig.test();
    EXPECT_EQ(outcome.status, 0) << what << outcome;
    EXPECT_EQ(rig.log.size(), runs) << what;
  }
}

TEST(Reuse, OnlyCleanPassesCount) {
  Rig rig("reuse = true\nisolate = true\nretries = 1\nforgive = [{ " + kAbort + ", why = 'w' }]");
  rig.add_cases("ok flaky teardown fail skip");
  rig.test();
  rig.test();
  EXPECT_EQ(rig.verdicts(), "ok0:P+reused flaky1:P teardown2:P+forgiven fail3:F skip4:S");
}

TEST(Reuse, TravelsThroughTheRemoteWithItsFixtures) {
  SKIP_ON_WINDOWS("sh");
  Rig rig("reuse = true");
  rig.env["CUKILN_REMOTE"] = rig.dir() / "remote";
  fs::create_directory(rig.dir() / "remote");
  rig.add_test(
      "spec", {"sh", "-c", R"(echo '{"local": [{}]}' > spec)"},
      {{"FIXTURES_SETUP", {"f"}}, {"GENERATED_RESOURCE_SPEC_FILE", rig.project() / "spec"}});
  rig.add_test("t", {"true"}, {{"FIXTURES_REQUIRED", {"f"}}});
  rig.test();
  fs::remove(rig.project() / "spec");
  rig.env["CUKILN_HOME"] = rig.dir() / "another home";
  rig.test();
  EXPECT_EQ(rig.verdicts(), "spec:P+reused t:P+reused");
}

TEST(Reuse, TakesNoGpuWhenEveryTestPassedOnTheConfiguredRunner) {
  SKIP_ON_WINDOWS("the observer");
  Rig rig("reuse = true");
  rig.fit_gpus(1);
  rig.add_cases("ok ok");
  rig.test();
  rig.write("broken", "");
  rig.manifest.jobs[0].gpu = "sm_90";
  for (const auto& [driver, exit] : {std::pair{"580", 0}, {"590", 3}, {"580.9", 3}, {"", 3}}) {
    rig.manifest.jobs[0].driver = driver;
    EXPECT_EQ(rig.test().status, exit) << driver;
  }
}

}  // namespace
}  // namespace cukiln::testing
