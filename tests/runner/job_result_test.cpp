// What decides a job beyond its cases: skips, selection, system libraries, GPU faults and secrets.
#include "runner/rig.h"

namespace cukiln::testing {
namespace {

TEST(MaxSkipped, LimitsTheCountOrThePercentage) {
  const std::tuple<std::string, int, int> cases[] = {{"", 9, 0},
                                                     {"", 10, 1},
                                                     {"max_skipped = '100%'", 10, 0},
                                                     {"max_skipped = '50%'", 2, 1},
                                                     {"max_skipped = 2", 2, 0},
                                                     {"max_skipped = 0", 1, 1}};
  for (const auto& [settings, skipped_count, expected_status] : cases) {
    Rig rig(settings);
    std::string actions = "ok";
    for (int index = 0; index < skipped_count; ++index) actions += " skip";
    rig.add_cases(actions, false);
    EXPECT_EQ(rig.test().status, expected_status) << settings << ' ' << skipped_count;
    EXPECT_EQ(rig.result.reason.contains("max_skipped"), expected_status == 1);
  }
  for (const char* value : {"-1", "1.5", "'101%'", "'some'"})
    EXPECT_THROW(Rig(fmt("max_skipped = {}", value)), Error) << value;
}

TEST(MaxSkipped, ACountAppliesToAllShardsTogether) {
  Rig rig("max_skipped = 1");
  rig.add_cases("ok ok skip skip");
  std::vector<runner::JobResult> shards;
  for (const char* shard : {"1/2", "2/2"}) {
    EXPECT_EQ(rig.test({"--shard", shard}).status, 0);
    shards.push_back(rig.result);
  }
  EXPECT_EQ(runner::merge_shards(shards).status, runner::Status::kFailed);
}

TEST(UnselectedTests, AreNamedUnlessAnotherJobSelectsThem) {
  Rig rig("labels = 'slow'\ngpu = false");
  rig.manifest.jobs.push_back(rig.manifest.jobs[0]);
  rig.manifest.jobs[1].id = "slow";
  rig.configure("labels = 'quick'");
  for (const char* label : {"quick", "slow", "unlabelled"})
    rig.add_test(fmt("{}_test", label), actor({}), {{"LABELS", {label}}});
  EXPECT_EQ(rig.test({"--job", "unit"}).status, 0);
  EXPECT_EQ(rig.result.notes, Strings{"no job of this bundle selects 1 test: unlabelled_test"});
}

TEST(UnselectedTests, IncludeTheCasesOfACommand) {
  SKIP_ON_WINDOWS("sh");
  Rig rig("run = 'cp report {junit}'\nfilter = 'sum'");
  rig.add_file("report", "<testsuite><testcase name='sum'/><testcase name='scan'/></testsuite>");
  rig.add_test("registered", {"false"});
  EXPECT_EQ(rig.test().status, 0);
  EXPECT_EQ(rig.result.notes, Strings{"no job of this bundle selects 2 tests: registered, scan"});
}

TEST(PartialRun, LeavesTheCompleteResult) {
  Rig rig;
  rig.add_test("smoke", actor({}));
  ASSERT_EQ(rig.test().status, 0);
  const std::string complete_result = rig.read(".cukiln/results/unit.json");
  EXPECT_NE(rig.test({"--only", "smok"}).status, 0);
  EXPECT_EQ(rig.read(".cukiln/results/unit.json"), complete_result);
}

TEST(InheritedFilter, ReachesNeitherDiscoveryNorTests) {
  Rig rig;
  rig.env["GTEST_FILTER"] = rig.env["TESTBRIDGE_TEST_ONLY"] = "*ok*";
  rig.env["GTEST_TOTAL_SHARDS"] = "2";
  rig.env["GTEST_SHARD_INDEX"] = "0";
  rig.add_cases("ok fail", false);
  rig.test();
  EXPECT_EQ(rig.verdicts(), "cases/T.ok0:P cases/T.fail1:F");
}

TEST(SymbolVersions, ThatTheMachineLacksAreABrokenRunner) {
  SKIP_ON_WINDOWS("glibc");
  const std::string bytes = read_file(program("cases.cc"));
  for (const auto& [original, replacement] :
       {std::pair{"GLIBC_2.", "GLIBC_9."}, {"GLIBCXX_3.", "GLIBCXX_9."}}) {
    Rig rig;
    rig.add_program("newer", replace_all(bytes, original, replacement));
    rig.add_test("t", {rig.project() / "newer"}, {{"WILL_FAIL", true}});
    const platform::Outcome outcome = rig.test();
    EXPECT_EQ(outcome.status, 3) << outcome;
    EXPECT_THAT(rig.result.reason,
                HasSubstr(fmt("newer needs the symbol version {}", replacement)));
  }
}

TEST(LostContext, IsAttributedToTheCaseThatCausedIt) {
  SKIP_ON_WINDOWS("the observer");
  const std::pair<std::string, std::string> cases[] = {
      {"ok unsynchronized idle ok", "ok0:P unsynchronized1:F idle2:P ok3:P"},
      {"ok unsynchronized", "ok0:P unsynchronized1:F"},
      {"pollute faultifpolluted", "pollute0:P faultifpolluted1:P pollute0 and 1 more:F+order"}};
  for (const auto& [actions, expected] : cases) {
    Rig rig;
    rig.fit_gpus(1);
    rig.add_cases(actions);
    const platform::Outcome outcome = rig.test();
    EXPECT_EQ(rig.verdicts(), expected) << outcome;
  }
}

TEST(LostContext, IsAttributedToItsPytestOrUnittestCase) {
  SKIP_ON_WINDOWS("the observer");
  for (const char* runner : {"unittest", "pytest", "pytest -n 1 -k \"not 3\""}) {
    Rig rig(fmt("run = 'python3 -m {}'\nallow_cuda_errors = '^test_2'", runner));
    rig.fit_gpus(1);
    rig.add_file("test_it.py", R"py(import ctypes, subprocess, sys, unittest
def launch(kernel): ctypes.CDLL("libcuda.so.1").cuLaunchKernelEx(kernel)
class T(unittest.TestCase):
    def test_0(self): subprocess.run([sys.executable, "-c", "import test_it; test_it.launch(b'fault')"])
    def test_1(self): launch(b"fault")
    def test_2(self): launch(b"fault")
    def test_3(self): launch(b"kernel")
)py");
    const platform::Outcome outcome = rig.test();
    const std::string verdicts =
        replace_all(replace_all(rig.verdicts(), "test_it.py::T::test_", ""), "test_it.T.test_", "");
    EXPECT_EQ(verdicts, std::string_view(runner).contains("-n") ? "0:F 1:F 2:P" : "0:F 1:F 2:P 3:P")
        << outcome;
  }
}

TEST(Observer, SeesDirectlyLinkedTransfers) {
  SKIP_ON_WINDOWS("the observer");
  for (const char* function : {"cuMemsetD16_v2", "cuMemcpyBatchAsync_v2_ptsz"}) {
    Rig rig("run = 'python3 call.py'");
    rig.add_file("call.py", fmt("import ctypes\nctypes.CDLL('libcuda.so.1').{}()", function));
    rig.fit_gpus(1);
    const platform::Outcome outcome = rig.test();
    EXPECT_EQ(rig.result.gpu_work, "seen") << function << outcome;
  }
}

TEST(Secrets, AreMaskedInEveryOutputOfATestJob) {
  SKIP_ON_WINDOWS("sh");
  const std::string secret = "s3cr3t-0123456789";
  // The padding puts the secret across the point where output or a message is truncated.
  const std::string scripts[] = {
      "run = 'echo $TOKEN $URL; false'",
      "setup = 'echo $TOKEN; false'\nrun = 'true'",
      "run = 'printf %16376s; echo $TOKEN; seq 100000; false'",
      "run = 'printf %1048570s; echo $TOKEN; false'",
      R"toml(run = '''echo "<testcase name='$TOKEN'><failure message='$(printf %292s)$TOKEN'/></testcase>" > {junit}''')toml",
      R"toml(run = "NAMES=!$TOKEN CASES= ./cases")toml",
      "env = { CASES = '' }\nrun = './cases'"};
  for (const std::string& settings : scripts) {
    Rig rig(settings);
    rig.manifest.secret_names = {"TOKEN"};
    rig.env["TOKEN"] = secret;
    rig.env["URL"] = "https://user:s3cr3t@host/";
    rig.env["NAMES"] = "!" + secret;
    rig.add_program("cases", read_file(program("cases.cc")));
    const platform::Outcome outcome = rig.test({"--junit", "report.xml"});
    EXPECT_EQ(outcome.status, 1) << settings;
    EXPECT_THAT(outcome.err, HasSubstr("***")) << settings;
    EXPECT_FALSE(outcome.err.contains("s3cr3t")) << settings;
    EXPECT_EQ(rig.run({"grep", "-rl", "s3cr3t", rig.dir(), rig.home()}).out, "") << settings;
  }
}

TEST(StaleBundle, IsReportedInItsCheckout) {
  SKIP_ON_WINDOWS("sh");
  const Sandbox sandbox;
  sandbox.write("cukiln.toml",
                "[test.smoke]\ngpu = false\nfiles = 'check.sh'\nrun = 'sh check.sh'\n");
  sandbox.write("check.sh", "exit 0\n");
  ASSERT_EQ(sandbox.cukiln({"run"}).status, 0);
  const fs::path bundle = fs::directory_iterator(sandbox.dir() / ".cukiln/bundles")->path();
  EXPECT_THAT(sandbox.cukiln({"test", bundle}).err, Not(HasSubstr("stale")));
  sandbox.write("check.sh", "exit 1\n");
  EXPECT_THAT(sandbox.cukiln({"test", bundle}).err, HasSubstr("stale"));
}

TEST(AdvisoryJob, HasTheSameExitStatusInRunAndTest) {
  SKIP_ON_WINDOWS("sh");
  const Sandbox sandbox;
  sandbox.write("cukiln.toml", "[test.smoke]\ngpu = false\nadvisory = true\nrun = 'false'\n");
  EXPECT_EQ(sandbox.cukiln({"run"}).status, 0);
  const fs::path bundle = fs::directory_iterator(sandbox.dir() / ".cukiln/bundles")->path();
  EXPECT_EQ(sandbox.cukiln({"test", bundle}).status, 0);
}

}  // namespace
}  // namespace cukiln::testing
