// `run` commands: JUnit reports, pytest, unittest and Python environments.
#include "bundle/relocate.h"
#include "runner/rig.h"

namespace cukiln::testing {
namespace {

#define SKIP_WITHOUT_PYTHON()    \
  SKIP_WITHOUT(bundle::kPython); \
  SKIP_WITHOUT(kWindows ? "pwsh.exe" : "sh")

const std::string kPython = bundle::kPython;
const std::string kForgiveAbort = "forgive = [{ " + kAbort + ", why = 'w' }]";

TEST(RunCommand, IsJudgedByItsReportAndItsExit) {
  SKIP_ON_WINDOWS("sh");
  const std::string pass = "<testcase classname='s' name='a'/>";
  const auto suite = [](const std::string& cases) {
    return "<testsuite>" + cases + "</testsuite>";
  };
  const struct {
    std::string report, then, verdicts;
    int exit;
  } cases[] = {
      {"\xEF\xBB\xBF<?xml version='1.0'?>\r\n" + suite(pass), "true", "s.a:P", 0},
      {suite(pass + "<testcase name='b'><error/></testcase>"), "true", "s.a:P b:F", 1},
      {suite("<testcase name='a'><skipped/></testcase>"), "true", "a:S", 1},
      {suite("<testcase name='a' status='run' result='skipped'/>"), "true", "a:S", 1},
      {suite(""), "true", "", 1},
      {"<testsuite>" + pass, "true", "unit:F", 1},
      {"<testsuite errors='1'>" + pass + "</testsuite>", "true", "s.a:P report:F", 1},
      {suite(pass), "rm {junit}", "unit:F", 1},
      {suite(pass), "kill -SEGV $$", "s.a:P unit:F", 1},
      {suite(pass), "exit 9", "s.a:P+forgiven", 0},
      {"<testsuite>" + pass, "exit 9", "unit:F", 1},
      {suite("<testcase name='b'><failure/></testcase>"), "exit 9", "b:F", 1},
  };
  for (const auto& each : cases) {
    Rig rig(
        fmt("run = 'cp report {{junit}}; {}'\nforgive = [{{ exit = 9, why = 'w' }}]", each.then));
    rig.add_file("report", each.report);
    const platform::Outcome outcome = rig.test();
    EXPECT_EQ(outcome.status, each.exit) << each.report << outcome;
    EXPECT_EQ(rig.verdicts(), each.verdicts) << each.report;
  }
}

TEST(RunCommand, GetsItsPlatformsSettingsAndNoCredentials) {
  SKIP_ON_WINDOWS("sh");
  Rig rig(R"toml(
dir = "sub"
setup = { linux = "echo {plugin} > from_setup", win = "false" }
env = { WHERE = { linux = "{plugin}", win = "no" } }
run = 'test "$WHERE" = "$(cat ../sub/from_setup)" && test "$WHERE" = "a b;c" && test -z "$AWS_SECRET_ACCESS_KEY"')toml");
  rig.manifest.jobs[0].placeholders["plugin"] = "a b;c";
  rig.env["AWS_SECRET_ACCESS_KEY"] = "secret";
  rig.env["CUKILN_REMOTE"] = "s3://bucket";
  const platform::Outcome outcome = rig.test();
  EXPECT_EQ(outcome.status, 0) << outcome;
}

/// A module with a unittest case for each action, which pytest runs too.
std::string module_of(const std::string& actions) {
  const std::map<std::string, std::string> bodies{
      {"ok", "pass"},
      {"fail", "self.assertEqual(1, 2)"},
      {"skip", "self.skipTest('no plugin')"},
      {"crash", "abort()"},
      {"quit", "os._exit(0)"},
      {"hang", "time.sleep(60)"},
      {"late", "atexit.register(abort)"},
      {"once", "self.assertFalse(vars(os).get('seen')); os.seen = True"},
      {"nested", "subprocess.run([sys.executable, '-m', 'unittest', 'absent'])"},
      {"flaky", "old = os.path.exists('tried'); open('tried', 'w').close(); self.assertTrue(old)"}};
  std::string text =
      "import atexit, os, subprocess, sys, time, unittest\n"
      "def abort(): os._exit(0xC0000409 - 2**32) if os.name == 'nt' else os.abort()\n"
      "class T(unittest.TestCase):\n";
  int position = 0;
  for (const std::string& action : split(actions, ' ')) {
    text += fmt("  def test_{}(self): {}\n", position++, bodies.at(action));
  }
  return text;
}

class PythonRunner : public ::testing::TestWithParam<const char*> {};

TEST_P(PythonRunner, ReportsCaseByCase) {
  SKIP_WITHOUT_PYTHON();
  const struct {
    std::string settings, actions, verdicts;
    int exit;
  } cases[] = {
      {"", "ok skip nested", "0:P 1:S 2:P", 0},
      {"", "skip skip", "0:S 1:S", 1},
      {"", "ok crash fail quit ok", "0:P 1:F 2:F 3:F 4:P", 1},
      {kWindows ? "timeout = 10" : "timeout = 2", "hang ok", "0:F 1:P", 1},
      {"", "late", "0:P unit:F", 1},
      {kForgiveAbort, "late ok", "0:P+forgiven 1:P+forgiven", 0},
      {kForgiveAbort, "late fail", "0:P 1:F", 1},
      {"retries = 1", "flaky ok fail", "1:P 0:P+flaky 2:F", 1},
      {"retries = 1", "late flaky", "0:P 1:P+flaky unit:F", 1},
      {"isolate = true", "once once", "0:P 1:P", 0},
      {"filter = '^test_1'", "fail ok", "1:P", 0},
      {"filter = 'other'", "ok", "", 1},
  };
  for (const auto& each : cases) {
    Rig rig(fmt("run = '{} {}'\n{}", kPython, GetParam(), each.settings));
    rig.add_file("test_it.py", module_of(each.actions));
    const platform::Outcome outcome = rig.test();
    EXPECT_EQ(outcome.status, each.exit) << each.actions << outcome;
    EXPECT_EQ(
        replace_all(replace_all(rig.verdicts(), "test_it.py::T::test_", ""), "test_it.T.test_", ""),
        each.verdicts)
        << outcome;
  }
}

TEST_P(PythonRunner, TakesItsShare) {
  SKIP_WITHOUT_PYTHON();
  Rig rig(fmt("run = '{} {}'", kPython, GetParam()));
  rig.add_file("test_it.py", module_of("ok fail ok"));
  EXPECT_EQ(rig.test({"--shard", "1/2"}).status, 0);
  EXPECT_EQ(rig.result.cases.size(), 2U);
  EXPECT_EQ(rig.test({"--shard", "2/2"}).status, 1);
  EXPECT_EQ(rig.result.cases.size(), 1U);
}

INSTANTIATE_TEST_SUITE_P(Both, PythonRunner,
                         ::testing::Values("-m unittest", "-m pytest --junitxml={junit}"));

TEST(Pytest, ItsOwnStatusMustBeZeroForACrashToBeForgiven) {
  SKIP_WITHOUT_PYTHON();
  Rig rig("run = '" + kPython + " -m pytest'\n" + kForgiveAbort);
  rig.add_file("test_it.py", module_of("late"));
  rig.add_file("conftest.py", "def pytest_sessionfinish(session): session.exitstatus = 1");
  EXPECT_EQ(rig.test().status, 1);
}

TEST(Pytest, APluginMayDeselectCasesLast) {
  SKIP_WITHOUT_PYTHON();
  Rig rig("run = '" + kPython + " -m pytest'");
  rig.add_file("test_it.py", module_of("ok fail"));
  rig.add_file("conftest.py",
               "import pytest\n@pytest.hookimpl(trylast=True)\n"
               "def pytest_collection_modifyitems(items): items.pop()");
  EXPECT_EQ(rig.test().status, 0);
}

TEST(Pytest, IsFollowedThroughTheWorkersOfXdist) {
  SKIP_WITHOUT_PYTHON();
  const std::string pytest = kPython + " -m pytest -n 2 ";
  Rig rig(fmt("run = '{0} test_none.py; {0} test_it.py'\nfilter = 'it.py.*[012]$'", pytest));
  if (!rig.run({kPython, "-c", "import xdist"}).ok()) GTEST_SKIP() << "it needs pytest-xdist";
  rig.add_file("test_none.py", module_of("fail"));
  rig.add_file("test_it.py", module_of("ok skip ok fail"));
  const platform::Outcome outcome = rig.test();
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("3 tests: 2 passed, 1 skipped"));
}

TEST(Pytest, AModuleThatCannotBeImportedFails) {
  SKIP_WITHOUT_PYTHON();
  Rig rig("run = '" + kPython + " -m pytest; exit 0'");
  rig.add_file("test_it.py", "import absent");
  EXPECT_THAT(rig.test().err, HasSubstr("No module named 'absent'"));
  EXPECT_EQ(rig.verdicts(), "test_it.py:F");
}

fs::path make_wheel(Rig& rig, const std::string& folder, const std::string& name,
                    const std::string& code) {
  fs::path wheel = rig.project() / folder / (name + "-1.0-py3-none-any.whl");
  fs::create_directories(wheel.parent_path());
  rig.run({kPython, "-c", R"py(
import sys, zipfile
_, file, name, code = sys.argv
with zipfile.ZipFile(file, "w") as wheel:
    wheel.writestr(name + ".py", code)
    info = name + "-1.0.dist-info/"
    wheel.writestr(info + "METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    wheel.writestr(info + "WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
    wheel.writestr(info + "RECORD", "")
)py",
           wheel, name, code});
  return wheel;
}

TEST(PythonEnvironment, HoldsTheBundlesWheelsAndRequirementsAndNothingElse) {
  SKIP_WITHOUT_PYTHON();
  for (const bool system_packages : {false, true}) {
    Rig rig(fmt("run = 'python check.py'\nrequirements = 'needs.txt'\nsystem_packages = {}",
                system_packages));
    rig.manifest.jobs[0].wheels = {make_wheel(rig, "dist", "built", "ours = True")};
    make_wheel(rig, "offline", "built", "ours = False");
    rig.manifest.jobs[0].requirements = make_wheel(rig, "offline", "needed", "").parent_path();
    rig.add_file("needs.txt", "needed\r\nbuilt\r\n");
    rig.add_file("check.py", fmt("import built, needed, importlib.util as u\nassert built.ours\n"
                                 "assert bool(u.find_spec('pytest')) == {:d}",
                                 system_packages));
    const platform::Outcome outcome = rig.test();
    EXPECT_EQ(outcome.status, 0) << outcome;
  }
}

}  // namespace
}  // namespace cukiln::testing
