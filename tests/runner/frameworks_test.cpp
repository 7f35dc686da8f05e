// Case names with special characters, doctest and Boost.Test, and the forms of JUnit reports.
#include "runner/junit_reader.h"
#include "runner/rig.h"

namespace cukiln::testing {
namespace {

/// Runs the program `source` as one CTest test, in shared and in isolated processes.
void expect_verdicts(const std::string& source, const std::string& expected) {
  for (const char* settings : {"", "isolate = true"}) {
    Rig rig(settings);
    rig.add_program("program", read_file(program(source)));
    rig.add_test("t", {rig.project() / "program"});
    const platform::Outcome outcome = rig.test();
    EXPECT_EQ(replace_all(" " + rig.verdicts(), " t/", " "), " " + expected) << settings << outcome;
  }
}

/// Runs `script` in a directory that has `source` compiled as ./program.
platform::Outcome run_script(const std::string& source, const std::string& script) {
  Rig rig(fmt("run = '{}'", script));
  rig.add_program("program", read_file(program(source)));
  return rig.test();
}

TEST(GoogleTestCases, MayHaveAnyCharacterInTheirNames) {
  const std::string expected = "t/T.ok0:P t/T.a:b:P t/T.a-b:F t/T.a b:P t/T.*:P t/T.c, d (1 ms):F";
  for (const char* settings : {"", "isolate = true"}) {
    Rig rig(settings);
    rig.env["NAMES"] = "a:b|!a-b|a b|*|!c, d (1 ms)";
    rig.add_cases("ok", false, "t");
    const platform::Outcome outcome = rig.test();
    EXPECT_EQ(rig.verdicts(), expected) << settings << outcome;
  }
}

TEST(GoogleTestCases, ANameThatCannotBeListedMakesTheProgramOneTest) {
  Rig rig("isolate = true");
  rig.env["NAMES"] = "two\nlines|!fails";
  rig.add_cases("ok", false);
  EXPECT_EQ(rig.test().status, 1);
  EXPECT_EQ(rig.verdicts(), "cases:F");
}

TEST(Catch2Cases, AreListedAndSelectedWhateverTheirNames) {
  SKIP_ON_WINDOWS("g++ with Catch2");
  expect_verdicts("catch.cc",
                  "adds, and [more]:P a < b:F crashes:F goes on:P - dash:P "
                  "exclude: \"quoted\" ~ a\\b;:P a *:P may fail:P exits:F");
}

TEST(Catch2Cases, AreRecognisedAsCatchDiscoverTestsRegistersThem) {
  SKIP_ON_WINDOWS("g++ with Catch2");
  for (const Strings& suffix : {Strings{}, {"--order decl"}, {"--order", "decl"}}) {
    Rig rig;
    rig.add_program("catch", read_file(program("catch.cc")));
    for (const char* name : {R"(adds\, and \[more\])", "goes on", "exits", "renamed"}) {
      Strings argv{rig.project() / "catch", name};
      argv.append_range(suffix);
      rig.add_test(std::string(name, 4), argv);
    }
    const platform::Outcome outcome = rig.test();
    EXPECT_EQ(rig.verdicts(), "adds:P goes:P exit:F rena:F") << outcome;
  }
}

TEST(Catch2Cases, AToleratedFailureInAJUnitReportPasses) {
  SKIP_ON_WINDOWS("g++ with Catch2");
  EXPECT_EQ(run_script("catch.cc", R"(./program "may fail,goes on" -r junit -o {junit})").status,
            0);
  EXPECT_EQ(
      run_script("catch.cc", R"(./program "may fail,a < b" -r junit -o {junit} || true)").status,
      1);
}

TEST(DoctestCases, AreReportedOneByOne) {
  SKIP_ON_WINDOWS("g++ with doctest");
  expect_verdicts("doctest_cases.cc",
                  "adds, <a> & \"b\" \\ c:P a * b:P a + b:F may fail:P should fail:P skipped:S "
                  "exits:F crashes:F subcases:P");
}

TEST(DoctestCases, AreRecognisedAsDoctestDiscoverTestsRegistersThem) {
  SKIP_ON_WINDOWS("g++ with doctest");
  Rig rig;
  rig.add_program("program", read_file(program("doctest_cases.cc")));
  for (const std::string name : {"may fail", "subcases", "exits", "renamed"})
    rig.add_test(name, {rig.project() / "program", "--test-case=" + name, ""});
  const platform::Outcome outcome = rig.test();
  EXPECT_EQ(rig.verdicts(), "may fail:P subcases:P exits:F renamed:F") << outcome;
}

TEST(DoctestCases, TheirSummaryCountsInAScript) {
  SKIP_ON_WINDOWS("g++ with doctest");
  const std::pair<std::string, int> cases[] = {{"-tc=subcases,*fail -fc", 0},
                                               {"-tc=subcases -r=junit -o={junit}", 0},
                                               {"-tc=absent", 1},
                                               {"-tc=exits", 1},
                                               {"-tc=a?+?b -fc --no-exitcode", 1}};
  for (const auto& [arguments, expected_status] : cases) {
    const platform::Outcome outcome = run_script("doctest_cases.cc", "./program " + arguments);
    EXPECT_EQ(outcome.status, expected_status) << arguments << outcome;
  }
}

TEST(BoostTestCases, AreReportedOneByOne) {
  SKIP_ON_WINDOWS("g++ with Boost.Test");
  expect_verdicts("boost_cases.cc",
                  "passes:P host/expected_failure:P host/disabled:S host/fails:F host/exits:F "
                  "host/crashes:F host/dependent:P device/launches:S");
}

TEST(BoostTestCases, TheirSummaryCountsInAScript) {
  SKIP_ON_WINDOWS("g++ with Boost.Test");
  const std::pair<std::string, int> cases[] = {{"host/expected_failure", 0},
                                               {"host/fails", 1},
                                               {"host/fails --report_level=short", 1},
                                               {"host/fails,exits", 1},
                                               {"absent", 1}};
  for (const auto& [arguments, expected_status] : cases) {
    const platform::Outcome outcome =
        run_script("boost_cases.cc", fmt("./program --run_test={} || true", arguments));
    EXPECT_EQ(outcome.status, expected_status) << arguments << outcome;
  }
}

TEST(JUnitReport, AFailureCountsInAnyForm) {
  const std::pair<std::string, std::string> cases[] = {
      {"<testsuite tests='2'><testcase name='a'/></testsuite>", "a:P report:F"},
      {"<testsuite tests='9' name='pytest'><testcase name='a'/></testsuite>", "a:P"},
      {"<testsuite><testcase name='a' status='Failed'/></testsuite>", "a:F"},
      {"<testsuite><testcase name='a' result='timeout'/></testsuite>", "a:F"},
      {"<testsuite><testcase name='a' status='SKIPPED'/></testsuite>", "a:S"},
      {"<j:testsuite><j:testcase name='a'><j:Failure/></j:testcase></j:testsuite>", "a:F"},
      {"<testcase name='a'><testcase name='b'><error/></testcase></testcase>", "a:P b:F"},
      {"<run><group><testcase name='a'><failure/></testcase></group></run>", "a:F"},
      {"<testsuite failures='1'><testcase name='a'><skipped message='TEST_CASE tagged with "
       "!mayfail'/><failure/></testcase></testsuite>",
       "a:P report:F"}};
  Rig rig;
  for (const auto& [report, expected] : cases) {
    rig.result.cases = runner::read_junit(report);
    EXPECT_EQ(rig.verdicts(), expected) << report;
  }
}

}  // namespace
}  // namespace cukiln::testing
