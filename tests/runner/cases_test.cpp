// Test programs, case by case: batches, blame and retries.
#include "runner/rig.h"

namespace cukiln::testing {
namespace {

TEST(GoogleTestCases, BlameFallsOnTheRightCase) {
  const std::string forgive = "forgive = [{" + kAbort + ", why = 'w'}]";
  const struct {
    std::string why, settings, actions, verdicts;
    int exit;
    std::size_t processes;  // 0 if it does not matter.
  } cases[] = {
      {"cases share a process", "", "ok skip ok", "ok0:P skip1:S ok2:P", 0, 1},
      {"unless told not to", "isolate = true", "ok skip ok", "ok0:P skip1:S ok2:P", 0, 3},
      {"a failure is confirmed alone", "", "ok fail ok ok", "ok0:P fail1:F ok2:P ok3:P", 1, 3},
      {"the rest outlive a crash", "", "ok crash ok ok", "ok0:P crash1:F ok2:P ok3:P", 1, 3},
      {"exit(0) is no pass", "", "ok quit ok", "ok0:P quit1:F ok2:P", 1, 3},
      {"each case has the timeout", kWindows ? "timeout = 2" : "timeout = 0.5", "slow slow hang ok",
       "slow0:P slow1:P hang2:F ok3:P", 1, 0},
      {"a sticky error", "", "ok fault ok ok", "ok0:P fault1:F ok2:P ok3:P", 1, 5},
      {"a sticky error that is allowed", "allow_cuda_errors = 'expect'", "ok expectfault ok ok",
       "ok0:P expectfault1:P ok2:P ok3:P", 0, 0},
      {"order", "", "pollute victim ok", "pollute0:P victim1:P+order ok2:P", 0, 0},
      {"which hides nothing else", "", "leak pollute victim", "leak0:F pollute1:P victim2:P+order",
       1, 0},
      {"a crash after the report", "", "ok ok teardown ok", "ok0:P ok1:P teardown2:F ok3:P", 1, 0},
      {"that is forgiven", forgive, "ok teardown", "ok0:P+forgiven teardown1:P+forgiven", 0, 1},
      {"but not before the report", forgive, "ok crash", "ok0:P crash1:F", 1, 0},
      {"nor on another platform",
       replace_all(forgive, "why", kWindows ? "platform = 'linux', why" : "platform = 'win', why"),
       "teardown", "teardown0:F", 1, 1},
      {"no retry unless asked", "", "flaky ok", "flaky0:F ok1:P", 1, 2},
      {"chance is not order", "", "ok flaky", "ok0:P flaky1:F", 1, 3},
      {"but may be retried", "retries = 1", "ok flaky", "ok0:P flaky1:P+flaky", 0, 0},
      {"a retry", "retries = 2", "flaky fail", "flaky0:P+flaky fail1:F", 1, 5},
  };
  for (const auto& each : cases) {
    if (kWindows && each.actions.contains("fault")) continue;  // Only the observer sees those.
    Rig rig(each.settings);
    rig.fit_gpus(1);
    rig.add_cases(each.actions);
    const platform::Outcome outcome = rig.test();
    EXPECT_EQ(rig.verdicts(), each.verdicts) << each.why;
    EXPECT_EQ(outcome.status, each.exit) << each.why << outcome;
    if (each.processes > 0) {
      EXPECT_EQ(rig.process_count(), each.processes) << each.why;
    }
  }
}

TEST(GoogleTestCases, AWholeProgramKeepsTheVerdictThatCTestWouldGive) {
  const std::pair<std::string, std::string> cases[] = {
      {"ok DISABLED_ fail", "cases/T.ok0:P cases/T.DISABLED_1:S cases/T.fail2:F"},
      {"pollute victim", "cases/T.pollute0:P cases/T.victim1:F+order"},
      {"teardown ok", "cases/T.teardown0:P cases/T.ok1:P cases:F"},
      {"ok ok unlisted", "cases/T.ok0:P cases/T.ok1:P cases:F"},
      {"ok unlisted", "cases/T.ok0:F"},
      {"ok busyfail busy", "cases/T.ok0:P cases/T.busyfail1:F cases/T.busy2:P"},
      {"", "cases:F"}};
  for (const auto& [actions, verdicts] : cases) {
    Rig rig("jobs = 2");
    rig.add_cases(actions, false);
    EXPECT_EQ(rig.test().status, 1) << actions;
    EXPECT_EQ(rig.verdicts(), verdicts);
  }
}

TEST(GoogleTestCases, AWholeProgramIsOneProcessHoweverManyCasesItHas) {
  std::string actions;
  // More than fit on a command line.
  for (int i = 0; i < (kWindows ? 30 : 120); ++i) actions += std::string(900, 'x') + ' ';
  Rig rig;
  rig.add_cases(actions + "ok", false);
  EXPECT_EQ(rig.test().status, 0);
  EXPECT_EQ(rig.result.cases.size(), split(actions, ' ').size());
  EXPECT_EQ(rig.process_count(), 1U);
}

TEST(GoogleTestCases, EachNeedsItsProgramsFixture) {
  Rig rig("isolate = true");
  rig.add_cases("DISABLED_ ok ok", false);
  rig.manifest.tests[0].properties["FIXTURES_REQUIRED"] = {"f"};
  rig.add_test("setup", {"absent"}, {{"FIXTURES_SETUP", {"f"}}});
  rig.test();
  EXPECT_EQ(rig.verdicts(), "cases/T.DISABLED_0:S cases/T.ok1:F cases/T.ok2:F setup:F");
}

TEST(GoogleTestCases, WhatHappensAroundThemCounts) {
  const std::tuple<std::string, std::string, bool, std::string> cases[] = {
      {"skip", "ok ok", true, "ok0:S ok1:S"},
      {"fail", "teardown", true, "teardown0:F"},
      {"fail", "ok teardown", false, "cases/T.ok0:P cases/T.teardown1:P cases:F"}};
  for (const auto& [around, actions, discovered, verdicts] : cases) {
    Rig rig("forgive = [{" + kAbort + ", why = 'w'}]");
    rig.env["AROUND"] = around;
    rig.add_cases(actions, discovered);
    EXPECT_EQ(rig.test().status, 1) << actions;
    EXPECT_EQ(rig.verdicts(), verdicts);
  }
}

TEST(GoogleTestCases, AProgramWithSettingsOfItsOwnRunsAsItIs) {
  for (const auto& [actions, verdicts] :
       {std::pair{"fail ok", "cases:P"}, {"ok quit", "cases:F"}}) {
    Rig rig("env = { GTEST_TOTAL_SHARDS = 2, GTEST_SHARD_INDEX = 1 }");
    rig.add_cases(actions, false);
    rig.test();
    EXPECT_EQ(rig.verdicts(), verdicts);
  }
}

TEST(GoogleTestCases, AListedCaseThatTheProgramLacksFails) {
  Rig rig;
  rig.add_cases("ok ok ok");
  rig.manifest.tests[1].argv[1] = "--gtest_filter=T.renamed";
  EXPECT_THAT(rig.test().err, HasSubstr("ran no tests"));
  EXPECT_EQ(rig.verdicts(), "ok0:P ok1:F ok2:P");
}

TEST(GoogleTestCases, ARunCommandThatOnlyStartsTheProgramIsListedToo) {
  Rig rig("run = './cases'\nenv = { CASES = 'ok fail ok' }\nfilter = 'T.ok'");
  rig.add_program(platform::exe("cases"), read_file(program("cases.cc")));
  EXPECT_EQ(rig.test().status, 0);
  EXPECT_THAT(rig.verdicts(), ::testing::MatchesRegex(".*/T.ok0:P .*/T.ok2:P"));
}

TEST(RustCases, HonourIgnoreAndShouldPanic) {
  SKIP_ON_WINDOWS("rustc");
  Rig rig;
  rig.add_program("cases", read_file(program("cases.rs")));
  rig.add_test("lib", {rig.project() / "cases"});
  rig.manifest.tests[0].framework = "rust";
  EXPECT_EQ(rig.test().status, 1);
  EXPECT_EQ(rig.verdicts(),
            "lib::a_passes:P lib::b_ignored:S lib::c_fails:F lib::d_aborts:F lib::e_panics:P "
            "lib::f_quits:F lib::g_passes:P");
}

}  // namespace
}  // namespace cukiln::testing
