// CTest's properties, with ctest itself as the judge of what they mean.
#include "runner/junit_reader.h"
#include "runner/rig.h"

namespace cukiln::testing {
namespace {

constexpr const char* kProject = R"cmake(
cmake_minimum_required(VERSION 3.28)
project(properties NONE)
enable_testing()
function(t name script)
  add_test(NAME ${name} COMMAND sh -c "${script}")
  cmake_parse_arguments(PARSE_ARGV 2 t "" "" "")
  if(t_UNPARSED_ARGUMENTS)
    set_tests_properties(${name} PROPERTIES ${t_UNPARSED_ARGUMENTS})
  endif()
endfunction()
t(passes "true")
t(fails "exit 3")
t(will_fail "exit 3" WILL_FAIL ON)
t(will_fail_but_passes "true" WILL_FAIL ON)
t(will_fail_but_crashes "kill -SEGV $$" WILL_FAIL ON)
t(pass_beats_exit "echo done && exit 1" PASS_REGULAR_EXPRESSION "other;done")
t(pass_missing "echo nothing" PASS_REGULAR_EXPRESSION "done")
t(pass_but_crashes "echo done && kill -ABRT $$" PASS_REGULAR_EXPRESSION "done")
t(pass_inverted "echo nothing" PASS_REGULAR_EXPRESSION "done" WILL_FAIL ON)
t(fail_on_stderr "echo ERROR >&2" FAIL_REGULAR_EXPRESSION "ERROR")
t(fail_beats_pass "echo done ERROR" PASS_REGULAR_EXPRESSION done FAIL_REGULAR_EXPRESSION ERROR)
t(skip_code "exit 77" SKIP_RETURN_CODE 77)
t(skip_beats_failure "echo later && exit 1" SKIP_REGULAR_EXPRESSION later)
t(disabled "false" DISABLED ON)
t(dot_spans_lines "echo a && echo b" PASS_REGULAR_EXPRESSION "a.b")
t(caret_is_text_start "echo a && echo b" PASS_REGULAR_EXPRESSION "^b")
t(dollar_is_text_end "printf a" PASS_REGULAR_EXPRESSION "a$")
t(newline_is_added "printf a" PASS_REGULAR_EXPRESSION "^a\n$")
t(crlf_is_lf "printf 'a\\r\\n'" PASS_REGULAR_EXPRESSION "^a\n$")
t(no_classes "echo 5" PASS_REGULAR_EXPRESSION "\\d")
t(no_counts "echo 'a{2}'" PASS_REGULAR_EXPRESSION "a{2}")
t(ranges "echo x-7" PASS_REGULAR_EXPRESSION "[^a-c][-.][0-9]+")
t(times_out "sleep 30" TIMEOUT 0.3)
t(times_out_after_match "echo go && sleep 30" TIMEOUT_AFTER_MATCH "0.3;go")
t(environment "test \"$A $B $C\" = '1 x:2 '" ENVIRONMENT "A=1;B=2;C=3"
  ENVIRONMENT_MODIFICATION "A=set:9;A=reset:;B=path_list_prepend:x;C=unset:")
t(folder "test -f CMakeLists.txt" WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})
t(required_file "true" REQUIRED_FILES absent)
t(cleanup "rm made && test -f used" FIXTURES_CLEANUP made)
t(user "test -f made && touch used" FIXTURES_REQUIRED made)
t(setup "sleep 0.1 && touch made" FIXTURES_SETUP made)
t(bad_setup "false" FIXTURES_SETUP bad)
t(bad_user "true" FIXTURES_REQUIRED bad)
t(bad_cleanup "true" FIXTURES_CLEANUP bad)
t(after_failure "true" DEPENDS "fails;unknown")
foreach(n 1 2 3)
  t(locked${n} "mkdir lock && sleep 0.05 && rmdir lock" RESOURCE_LOCK one)
  t(beside${n} "touch busy${n} && sleep 0.05 && rm busy${n}")
endforeach()
t(serial "sleep 0.05 && ! ls busy* lock | grep -v cannot" RUN_SERIAL ON)
add_test(NAME no_program COMMAND absent_program)
)cmake";

void configure_project(Rig& rig) {
  rig.write("bundle/project/CMakeLists.txt", kProject);
  const fs::path tree = rig.project() / "build";
  ASSERT_TRUE(rig.run({CUKILN_CMAKE, "-S", rig.project(), "-B", tree}).ok());
  const std::string ctest = fs::path(CUKILN_CMAKE).replace_filename("ctest");
  const Json listing = Json::parse(rig.run({ctest, "--test-dir", tree, "--show-only=json-v1"}).out);
  for (const Json& test : listing.at("tests")) {
    build::Test& added =
        rig.manifest.tests.emplace_back(test.at("name"), test.value("command", Strings{}));
    for (const Json& each : test.at("properties"))
      added.properties[each.at("name")] = each.at("value");
  }
}

TEST(CTestProperties, GiveTheVerdictsThatCTestGives) {
  SKIP_ON_WINDOWS("sh");
  Rig rig;
  configure_project(rig);
  const std::string said = rig.run({fs::path(CUKILN_CMAKE).replace_filename("ctest"), "--test-dir",
                                    rig.project() / "build", "-j4"})
                               .out;
  fs::remove(rig.project() / "build/used");
  EXPECT_EQ(rig.test({"-j", "4"}).status, 1);
  ASSERT_EQ(rig.result.cases.size(), rig.manifest.tests.size());
  for (const runner::CaseResult& ours : rig.result.cases) {
    const std::string rest = said.substr(said.find(": " + ours.name + " ."));
    const std::string line = rest.substr(0, rest.find('\n'));
    const auto expected = line.contains(" Passed ") ? runner::CaseStatus::kPassed
                          : line.contains("Skipped") || line.contains("Disabled")
                              ? runner::CaseStatus::kSkipped
                              : runner::CaseStatus::kFailed;
    EXPECT_EQ(ours.status, expected) << line << "\n" << ours.message << ours.output;
  }
}

TEST(CTestProperties, WhatCTestCouldNotStartIsAFailureInItsReport) {
  SKIP_ON_WINDOWS("sh");
  Rig rig;
  configure_project(rig);
  rig.run({fs::path(CUKILN_CMAKE).replace_filename("ctest"), "--test-dir", rig.project() / "build",
           "-R", "skip|disabled|required_file|bad_user|no_program", "--output-junit",
           rig.dir() / "ctest.xml"});
  rig.result.cases = runner::read_junit(rig.read("ctest.xml"));
  EXPECT_THAT(split(rig.verdicts(), ' '),
              ::testing::UnorderedElementsAre("skip_code:S", "skip_beats_failure:S", "disabled:S",
                                              "required_file:F", "bad_setup:F", "bad_user:F",
                                              "bad_cleanup:P", "no_program:F"));

  const std::string verdicts = rig.verdicts();
  std::string wide = "\xFF\xFE";
  for (const char c : replace_all(rig.read("ctest.xml"), "\n", "\r\n")) wide += {c, '\0'};
  rig.result.cases = runner::read_junit(wide);
  EXPECT_EQ(rig.verdicts(), verdicts) << "as PowerShell saves it";
}

TEST(CTestProperties, FixturesComeWithTheTestThatAFilterKeeps) {
  SKIP_ON_WINDOWS("sh");
  Rig rig("filter = '^user$'");
  configure_project(rig);
  EXPECT_EQ(rig.test().status, 0);
  EXPECT_EQ(rig.verdicts(), "cleanup:P user:P setup:P");
}

TEST(TestCommand, NothingTestedIsNeverGreen) {
  SKIP_ON_WINDOWS("sh");
  const struct {
    std::string settings;
    Strings scripts;
    std::string says;
  } cases[] = {
      {"", {}, "no tests were found"},
      {"filter = 'other'", {"true"}, "no test matches filter `other`"},
      {"labels = 'slow'", {"true"}, "no test matches labels `slow`"},
      {"", {"exit 77", "exit 77"}, "every test was skipped"},
      {"", {"echo '[  PASSED  ] 0 tests.'"}, "ran no tests"},
      {"", {"echo 'Ran 2 tests in 0.1s'; echo 'OK (skipped=2)'"}, "every test was skipped"},
      {"", {"echo '=== 2 skipped in 0.01s ==='"}, "every test was skipped"},
      {"", {"echo 'test result: ok. 0 passed; 0 failed; 0 measured'"}, "every test was skipped"},
      {"", {"echo 'No tests ran'"}, "ran no tests"},
      {"", {"echo 'No tests were found!!!'"}, "ran no tests"},
      {"setup = 'echo why; exit 4'", {"true"}, "exited with 4"},
      {"forgive = [{exit = 9, why = 'w'}]", {"exit 9"}, "only after a complete report"},
  };
  for (const auto& each : cases) {
    Rig rig(each.settings);
    for (const std::string& script : each.scripts)
      rig.add_test("t", {"sh", "-c", script}, {{"SKIP_RETURN_CODE", 77}});
    const platform::Outcome outcome = rig.test({"--junit", "report.xml"});
    EXPECT_EQ(outcome.status, 1) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr(each.says));
    EXPECT_THAT(rig.read("report.xml"), HasSubstr("<failure")) << each.says;
  }
}

TEST(TestCommand, APassingFixtureDoesNotHideThatAllElseWasSkipped) {
  Rig rig;
  rig.add_test("setup", actor({}), {{"FIXTURES_SETUP", {"f"}}});
  rig.add_test("t", actor({"exit", "1"}), {{"FIXTURES_REQUIRED", {"f"}}, {"SKIP_RETURN_CODE", 1}});
  EXPECT_EQ(rig.test().status, 1);
}

TEST(TestCommand, FailsACycleOfDependencies) {
  Rig rig;
  rig.add_test("a", actor({}), {{"DEPENDS", {"b"}}});
  rig.add_test("b", actor({}), {{"DEPENDS", {"a"}}});
  EXPECT_THAT(rig.test().err, HasSubstr("cycle"));
  EXPECT_EQ(rig.verdicts(), "a:F b:F");
}

TEST(TestCommand, KeepsBothEndsOfAFloodAndSearchesAllOfIt) {
  Rig rig;
  rig.add_test("flood",
               actor({"print", "first", "flood", "20", "print", "needle", "flood", "20", "print",
                      kWindows ? "\033last" : "\377\033last"}),
               {{"FAIL_REGULAR_EXPRESSION", {"needle"}}});
  const platform::Outcome outcome = rig.test({"--junit", "report.xml"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_LT(outcome.err.size(), 200'000U);
  const auto reported = runner::read_junit(rig.read("report.xml"));
  EXPECT_THAT(reported.at(0).output,
              ::testing::AllOf(HasSubstr("first"), HasSubstr(kWindows ? "last" : "\uFFFDlast")));
}

TEST(TestCommand, ATimeoutEndsTheWholeProcessTree) {
  Rig rig("timeout = '1s'");
  rig.add_test("t", actor({"spawn", "beat", "sleep", "60000"}));
  EXPECT_THAT(rig.test().err, HasSubstr("timed out after 1s"));
  EXPECT_FALSE(still_beats(rig.project() / "beat"));
}

TEST(TestCommand, AFloodTakesNeitherMemoryNorDisk) {
  Rig rig;
  rig.add_test("flood", actor({"flood", "400", "exit", "1"}));
  const platform::Outcome outcome = rig.test();
  EXPECT_EQ(outcome.status, 1);
  EXPECT_LT(outcome.peak_memory, 128U << 20);
  EXPECT_LT(fs::file_size(rig.dir() / ".cukiln/results/unit.json"), 1U << 20);
}

TEST(TestCommand, CtrlCEndsEveryTestAndLeavesNoResultAndNoFiles) {
  Rig rig;
  rig.add_test("t", actor({"spawn", "beat", "sleep", "60000"}));
  rig.manifest.jobs[0].test["gpu"] = false;
  rig.write("bundle/manifest.json", bundle::to_json_text(rig.manifest));
  fs::create_directory(rig.dir() / "tmp");
  rig.env[kWindows ? "TMP" : "TMPDIR"] = rig.dir() / "tmp";
  const platform::Outcome outcome =
      rig.run(actor({"interrupt", rig.project() / "beat", executable(), "test", "bundle"}));
  EXPECT_EQ(platform::status_text(outcome.status), kWindows ? "0xC000013A (Ctrl-C)" : "130");
  EXPECT_FALSE(still_beats(rig.project() / "beat"));
  EXPECT_TRUE(fs::is_empty(rig.dir() / "tmp"));
  EXPECT_FALSE(fs::exists(rig.dir() / ".cukiln/results/unit.json"));
}

TEST(TestCommand, ACrashFailsWhateverThePropertiesExpect) {
  Rig rig;
  rig.add_test("will_fail", actor({"crash"}), {{"WILL_FAIL", true}});
  rig.add_test("printed", actor({"print", "done", "crash"}),
               {{"PASS_REGULAR_EXPRESSION", {"done"}}});
  rig.add_test("exits", actor({"exit", "3"}), {{"WILL_FAIL", true}});
  rig.test();
  EXPECT_EQ(rig.verdicts(), "will_fail:F printed:F exits:P");
}

TEST(TestCommand, ThePrintedCommandReproducesAFailure) {
  SKIP_WITHOUT(kWindows ? "pwsh.exe" : "sh");
  Rig rig;
  rig.add_test("it's [odd]", actor({"exit", "1"}));
  rig.add_test("fine", actor({}));
  rig.test();
  platform::prepend_path(rig.env, "PATH", executable().parent_path());
  const platform::Outcome again =
      rig.run(platform::shell_command(rig.result.cases.at(0).reproduce));
  EXPECT_EQ(again.status, 1);
  EXPECT_THAT(again.err, HasSubstr("1 test: 0 passed, 1 failed"));
}

TEST(TestCommand, OneJobsFailureStandsAndTheOthersStillRun) {
  SKIP_WITHOUT(kWindows ? "pwsh.exe" : "sh");
  Rig rig("gpu = false\nrun = 'exit 0'");
  rig.manifest.jobs.push_back(rig.manifest.jobs[0]);
  rig.manifest.jobs[1].id = "second";
  rig.configure("run = 'exit 1'");
  EXPECT_EQ(rig.test().status, 1);
  EXPECT_EQ(runner::read_result(rig.dir() / ".cukiln/results/second.json").status,
            runner::Status::kPassed);
}

TEST(TestCommand, RefusesABadCommandLine) {
  Rig rig;
  for (const Strings& arguments : std::vector<Strings>{{"--shard", "3/2"},
                                                       {"--shard", "1"},
                                                       {"-j", "0"},
                                                       {"--job", "uint"},
                                                       {"--save-baseline", "b"}}) {
    EXPECT_EQ(rig.test(arguments).status, 2) << arguments[0];
  }
  EXPECT_EQ(rig.cukiln({"test", "absent.tar.zst"}).status, 2);
}

TEST(Shards, CoverEveryTestOnceAndBalanceByPastTimes) {
  Rig rig;
  for (const char* name : {"a", "b", "c", "slow"})
    rig.add_test(name, actor({"sleep", name[1] != 0 ? "1000" : "0"}));
  rig.test();
  std::vector<runner::JobResult> shards;
  Strings verdicts;
  for (const char* shard : {"1/2", "2/2"}) {
    EXPECT_EQ(rig.test({"--shard", shard}).status, 0);
    verdicts.push_back(rig.verdicts());
    shards.push_back(rig.result);
  }
  EXPECT_EQ(verdicts, (Strings{"slow:P", "a:P b:P c:P"}));
  EXPECT_EQ(runner::merge_shards(shards).status, runner::Status::kPassed);

  std::vector uneven{shards[0], shards[0]};
  uneven[1].shard = "1/3";
  EXPECT_EQ(runner::merge_shards(uneven).status, runner::Status::kNotRun) << "another count";

  fs::remove(rig.dir() / ".cukiln/results/unit.json");
  rig.test({"--shard", "2/2"});
  shards[1] = rig.result;
  EXPECT_EQ(runner::merge_shards(shards).status, runner::Status::kNotRun) << "another division";
}

}  // namespace
}  // namespace cukiln::testing
