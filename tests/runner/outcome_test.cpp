// The outcome classifier, through each way of running a test: alone, in a batch and as a command.
#include "runner/rig.h"
#include "test/exec/outcome_classifier.h"

namespace cukiln::testing {
namespace {

using runner::CaseStatus;
using test::Summary;

enum class RunKind { kSingle, kBatch, kCommand };

std::string get_run_kind_name(const ::testing::TestParamInfo<RunKind>& info) {
  return Strings{"Single", "Batch", "Command"}.at(static_cast<std::size_t>(info.param));
}

class OutcomeClassifier : public ::testing::TestWithParam<RunKind> {
 protected:
  /// Runs the GoogleTest cases `actions`. The command discards the program's exit status.
  static platform::Outcome run_cases(Rig& rig, std::string settings, const std::string& actions) {
    if (GetParam() == RunKind::kSingle) settings += "\nisolate = true";
    if (GetParam() == RunKind::kCommand) settings += "\nrun = './cases || true'";
    rig.configure(settings);
    rig.fit_gpus(1);
    rig.env["CASES"] = actions;
    rig.add_cases(actions, false);
    return rig.test();
  }
};

TEST_P(OutcomeClassifier, GivesTheSameJobResult) {
  SKIP_ON_WINDOWS("sh and the observer");
  const struct {
    std::string description, actions, environment_action, settings;
    int expected_status;
    std::string expected_text;
  } cases[] = {
      {"passes", "ok skip ok", "", "", 0, "Passed"},
      {"a failed case", "ok fail", "", "", 1, "reported a failure"},
      {"a failure outside any case", "ok ok", "fail", "", 1, "reported a failure"},
      {"exit(0) inside a case", "ok quit", "", "", 1, "before it reported a result"},
      {"no cases", "", "", "", 1, "ran no tests"},
      {"only skips", "skip skip", "", "", 1, "every test was skipped"},
      {"an unchecked fault", "ok unsynchronized idle", "", "", 1, "illegal address"},
      {"a fault that the case expects", "ok expectfault", "", "", 1, "lost its CUDA context"},
      {"a fault before a device reset", "reset ok", "", "", 1, "lost its CUDA context"},
      {"an allowed fault", "ok expectfault", "", "allow_cuda_errors = 'expect|unit'", 0, "Passed"},
      {"another test's allowance", "ok expectfault", "", "allow_cuda_errors = 'ok'", 1, "lost its"},
      {"a fault in a death test", "death ok", "", "", 0, "Passed"},
      {"only rejected launches", "reject reject", "", "", 1, "every kernel launch was rejected"},
      {"some rejected launches", "reject ok", "", "", 0, "Passed"},
  };
  for (const auto& each : cases) {
    Rig rig;
    rig.env["AROUND"] = each.environment_action;
    const platform::Outcome outcome = run_cases(rig, each.settings, each.actions);
    EXPECT_EQ(outcome.status, each.expected_status) << each.description << outcome;
    EXPECT_THAT(outcome.err, HasSubstr(each.expected_text)) << each.description;
  }
}

INSTANTIATE_TEST_SUITE_P(AllRuns, OutcomeClassifier,
                         ::testing::Values(RunKind::kSingle, RunKind::kBatch, RunKind::kCommand),
                         get_run_kind_name);

Summary parse_summary(std::string_view output) {
  test::SummaryParser parser;
  for (const std::string_view line : lines(output)) parser.parse_line(line);
  return parser.get_combined();
}

TEST(SummaryParser, ReadsEachFramework) {
  using enum Summary;
  const std::pair<std::string, Summary> cases[] = {
      {"3 errors in 0.2s\ntest cases: many\n*** 3 warnings", kNone},
      {"\033[0;31m[  FAILED  ] \033[m1 test, listed below:", kFailed},
      {"[  FAILED  ] 1 test, listed below:\n[  PASSED  ] 2 tests.", kFailed},
      {"[  PASSED  ] 2 tests.\n[==========] 0 tests from 0 test suites ran.\n[  PASSED  ] 0 tests.",
       kNoTests},
      {"[  PASSED  ] 0 tests.\n\n  YOU HAVE 1 DISABLED TEST", kSkipped},
      {"test cases: 2 | 1 passed | 1 failed as expected", kPassed},
      {"test cases: 2 | 1 failed | 1 failed as expected", kFailed},
      {"test cases: 1 | 1 skipped", kSkipped},
      {"Randomness seeded to: 7", kUnfinished},
      {"[doctest] test cases:  12 |  12 passed | 0 failed | 3 skipped", kPassed},
      {"[doctest] test cases: 2 | 1 passed | 1 failed | 0 skipped", kFailed},
      {"[doctest] test cases: 0 | 0 passed | 0 failed | 4 skipped", kNoTests},
      {"\033[1;32;49m*** No errors detected", kPassed},
      {"*** 2 failures are detected in the test module \"m\"", kFailed},
      {"Test module \"m\" has failed with:", kFailed},
      {"Test setup error: test tree is empty", kNoTests},
      {"100% tests passed, 0 tests failed out of 2", kPassed},
      {"100% tests passed out of 2", kPassed},
      {"99% tests passed, 10 tests failed out of 1000", kFailed},
      {"Test project /b\n1: [  FAILED  ] 1 test, listed below:\n100% tests passed out of 1",
       kPassed},
      {"Test project /b\n[  FAILED  ] 1 test, listed below:", kFailed},
      {"Test project /b\n1/1 Test #1: t ...***Skipped   0.00 sec\n100% tests passed out of 1",
       kSkipped},
      {"=== 1 failed, 2 passed in 61.00s (0:01:01) ===", kFailed},
      {"\033[31m1 failed\033[0m, \033[32m2 passed\033[0m in 0.10s", kFailed},
      {"=== 1 error in 0.10s ===", kFailed},
      {"=== 1 xfailed in 0.10s ===", kPassed},
      {"no tests ran in 0.01s", kNoTests},
      {"=== 3 deselected in 0.01s ===", kNoTests},
      {"Ran 2 tests in 0.1s\n\nFAILED (errors=1)", kFailed},
      {"Ran 2 tests in 0.1s\n\nOK (expected failures=1)", kPassed},
      {"Ran 0 tests in 0.0s\n\nNO TESTS RAN", kNoTests},
      {"test result: FAILED. 1 passed; 1 failed; 0 ignored; 0 measured", kFailed},
      {"test result: ok. 0 passed; 0 failed; 0 ignored; 0 measured", kNoTests},
      {"test result: ok. 0 passed; 0 failed; 0 ignored; 0 measured\ntest result: ok. 1 passed;",
       kPassed},
  };
  for (const auto& [output, expected] : cases) EXPECT_EQ(parse_summary(output), expected) << output;
}

TEST(ClassifyOutcome, KeepsExpectedFailuresAndRejectsVacuousOnes) {
  using enum CaseStatus;
  const test::Expectations will_fail{.will_fail = true};
  const test::ProcessResult exit_1{.status = 1};
  const struct {
    std::string description;
    test::Expectations expectations;
    test::Evidence evidence;
    CaseStatus expected;
  } cases[] = {
      {"WILL_FAIL expects a failure summary",
       will_fail,
       {.process = exit_1, .summary = Summary::kFailed},
       kPassed},
      {"WILL_FAIL expects a lost context",
       will_fail,
       {.process = exit_1, .cuda_error = 700},
       kPassed},
      {"WILL_FAIL needs a test to have run",
       will_fail,
       {.process = exit_1, .summary = Summary::kNoTests},
       kFailed},
      {"a missing symbol version",
       will_fail,
       {.process = exit_1,
        .output = "./t: libc.so.6: version `GLIBC_9.9' not found (required by ./t)\n"},
       kFailed},
      {"a missing input file",
       will_fail,
       {.process = exit_1, .output = "in.txt: No such file or directory\n"},
       kPassed},
      {"a pass expression does not hide a failure",
       {.pass_expressions = {"PASSED"}},
       {.matches = {.pass = true}, .summary = Summary::kFailed},
       kFailed},
      {"a pass expression may assert one",
       {.pass_expressions = {"1 FAILED TEST"}},
       {.process = exit_1, .matches = {.pass = true}, .summary = Summary::kFailed},
       kPassed},
      {"a skip code does not hide a failure",
       {.skip_return_code = 1},
       {.process = exit_1, .summary = Summary::kFailed},
       kFailed},
      {"a skip does not hide a lost context",
       {},
       {.matches = {.skip = true}, .cuda_error = 719},
       kFailed},
  };
  for (const auto& each : cases) {
    EXPECT_EQ(test::classify_outcome(each.expectations, each.evidence).status, each.expected)
        << each.description;
  }
}

TEST(WillFail, IsNotSatisfiedByAProgramThatDidNotStart) {
  SKIP_ON_WINDOWS("sh");
  Rig rig;
  rig.add_file("no_interpreter", "#!/absent/python\n");
  rig.add_file("no_env_interpreter", "#!/usr/bin/env absent-python\n");
  rig.add_file("fails", "#!/bin/sh\nexit 1\n");
  rig.write("main.c", "int answer(void);\nint main(void) { return answer(); }\n");
  rig.write("library.c", "int answer(void) { return 1; }\n");
  const auto link_library = [&](const std::string& version) {
    rig.write("versions", version + " { global: *; };");
    return rig.run(
        {"gcc", "-shared", "library.c", "-Wl,--version-script=versions", "-o", "libanswer.so"});
  };
  ASSERT_TRUE(link_library("NEW").ok());
  ASSERT_TRUE(rig.run({"gcc", "main.c", "-L.", "-lanswer", "-o", rig.project() / "linked"}).ok());
  ASSERT_TRUE(link_library("OLD").ok());
  const std::pair<std::string, Strings> tests[] = {
      {"interpreter", {"./no_interpreter"}},
      {"env", {"./no_env_interpreter"}},
      {"wrapped", {"sh", "-c", "./absent"}},
      {"script", {"sh", "absent.sh"}},
      {"library", {"sh", "-c", "./linked || exit 1"}},
      {"version", {"env", "LD_LIBRARY_PATH=" + rig.dir().string(), "./linked"}},
      {"control", {"./fails"}}};
  for (const auto& [name, argv] : tests) rig.add_test(name, argv, {{"WILL_FAIL", true}});
  const platform::Outcome outcome = rig.test();
  EXPECT_EQ(rig.verdicts(), "interpreter:F env:F wrapped:F script:F library:F version:F control:P")
      << outcome;
}

}  // namespace
}  // namespace cukiln::testing
