#include "plan/plan.h"

#include "base/json.h"
#include "support/sandbox.h"

namespace cukiln::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::ElementsAreArray;

const std::string kBuild = "[build.b]\nkind = 'cmake'\n";
const std::string kTest = "[test.t]\nbuild = 'b'\n";

plan::Plan plan_of(const config::Config& config, const std::string& set = "") {
  return plan::make_plan(config, {.set = set, .host_platform = "linux-64"});
}
plan::Plan plan_of(const std::string& text, const std::string& set = "") {
  return plan_of(config::parse(text, "/project"), set);
}

/// Ids without "-linux-64", after "!" if the job does not run and "?" if it is advisory.
Strings outline(const std::vector<plan::Job>& jobs) {
  Strings ids;
  for (const plan::Job& job : jobs) {
    ids.push_back((!job.run       ? "!"
                   : job.advisory ? "?"
                                  : "") +
                  replace_all(job.id, "-linux-64", ""));
  }
  return ids;
}

TEST(Plan, MultipliesAxes) {
  struct Case {
    const char* why;
    std::string text;
    Strings jobs;
  };
  const std::string two = "[matrix]\ncuda = [12.8, 13.0]\n";
  const Case cases[] = {
      {"the smallest file", kBuild + kTest, {"build-b", "test-t"}},
      {"12.10 is not 12.1",
       "# é\nmatrix = { axes = { x = 'é' }, cuda = [12.1, 12.10] }\n" + kBuild,
       {"build-b-cuda12.1-__", "build-b-cuda12.10-__"}},
      {"a build's own axis wins", two + kBuild + "cuda = 12.0", {"build-b-cuda12.0"}},
      {"no toolkit", two + kBuild + "cuda = false", {"build-b"}},
      {"checks take nothing from the matrix", two + "[check.c]\nrun = 'x'", {"check-c"}},
      {"own axes, less an exclusion",
       two + "axes.type = ['Debug', 'Release']\nexclude = { cuda = 12, type = 'Debug' }\n" + kBuild,
       {"build-b-cuda12.8-Release", "build-b-cuda13.0-Debug", "build-b-cuda13.0-Release"}},
      {"a further cell",
       two + "include = [{ cuda = 13.4, platform = 'win-arm64' }]\nplatform = 'linux-64'\n" +
           kBuild,
       {"build-b-cuda12.8", "build-b-cuda13.0", "build-b-win-arm64-cuda13.4"}},
      {"rows alone",
       kBuild + "include = [{ cuda = 12.8 }, { cuda = 13.0, platform = 'win-64' }]",
       {"build-b-cuda12.8", "build-b-win-64-cuda13.0"}},
      {"inherited rows add nothing to a build's own axis",
       two + "include = { cuda = 13.2 }\n" + kBuild + "cuda = 12.8",
       {"build-b-cuda12.8"}},
      {"tests of an advisory build are advisory",
       two + kBuild + "advisory = { cuda = 13 }\n" + kTest,
       {"build-b-cuda12.8", "?build-b-cuda13.0", "test-t-cuda12.8", "?test-t-cuda13.0"}},
      {"what NVIDIA does not make is listed",
       "[matrix]\ncuda = [13.3, 14.0]\nplatform = 'Windows-ARM64'\n" + kBuild + kTest,
       {"!build-b-win-arm64-cuda13.3", "build-b-win-arm64-cuda14.0", "!test-t-win-arm64-cuda13.3",
        "test-t-win-arm64-cuda14.0"}},
      {"a GPU newer than the tables", kBuild + "cuda = 14.0\narchs = 130", {"build-b-cuda14.0"}},
      {"Python leaves CMake builds alone",
       "[matrix]\npython = [3.10, '3.14t']\n" + kBuild + "[test.t]\nrun = 'x'",
       {"build-b", "test-t-py3.10", "test-t-py3.14t"}},
      {"no build, over runners",
       "[test.t]\nrun = 'x'\ngpu = ['a', 'w']\n[runner.a]\n[runner.w]\nplatform = 'win-64'",
       {"test-t-a", "test-t-win-64-w"}},
      {"a cell that no named runner can test",
       kBuild + "platform = ['linux-64', 'win-64']\n" + kTest + "gpu = 'a'\n[runner.a]",
       {"build-b", "build-b-win-64", "test-t-a", "!test-t-win-64"}},
      {"ids differ where case does not count",
       kBuild + "axes.x = ['a/b', 'A_b']",
       {"build-b-a_b", "build-b-A_b-2"}},
  };
  for (const Case& c : cases) {
    EXPECT_THAT(outline(plan_of(c.text).jobs), ElementsAreArray(c.jobs)) << c.why;
  }
}

TEST(Plan, SpellsArchsOneWayAndLetsARowSetThem) {
  const plan::Plan plan =
      plan_of(kBuild +
              "cuda = [12.0, 13.0]\narchs = [90, 'SM_90', 9.0, 12.0, '80-real;90a', 'compute_75']\n"
              "include = { cuda = 12.0, archs = 70 }");
  EXPECT_THAT(plan.jobs.at(0).archs, ElementsAre("70"));
  EXPECT_THAT(plan.jobs.at(1).archs, ElementsAre("90", "120", "80-real", "90a", "75-virtual"));
}

TEST(Plan, NeedsComeFirstAndMatchByAxis) {
  const plan::Plan plan = plan_of(
      "[matrix]\ncuda = [12.8, 13.0]\n[build.top]\nkind = 'cmake'\nneeds = ['b', 'pure']\n" +
      kBuild + "[build.pure]\nkind = 'cmake'\ncuda = false\nplatform = 'win-64'");
  EXPECT_THAT(outline(plan::select(plan, {"build-top*13.0"})),
              ElementsAre("build-b-cuda13.0", "build-pure-win-64", "build-top-cuda13.0"));
  EXPECT_THROW(plan::select(plan, {"tpo"}), Error);
}

TEST(Plan, MergesWhereAPlatformHasSeveralMajors) {
  const auto merged = [](const std::string& versions) {
    config::Config config = config::parse(
        kBuild + "platform = 'win-arm64'\ncuda = " + versions + "\n" + kTest, "/project");
    config.builds[0].merge = true;
    return plan_of(config);
  };
  EXPECT_THAT(merged("[12.9, 13.4]").jobs.back().needs, ElementsAre("build-b-win-arm64-cuda13.4"));
  const plan::Plan plan = merged("[13.4, 14.0]");
  EXPECT_THAT(plan.job("merge-b-win-arm64").needs,
              ElementsAre("build-b-win-arm64-cuda14.0", "build-b-win-arm64-cuda13.4"));
  for (const char* id : {"test-t-win-arm64-cuda13.4", "test-t-win-arm64-cuda14.0"}) {
    EXPECT_EQ(plan.job(id).build, "merge-b-win-arm64");
  }
}

TEST(Plan, TestsABuildAgainstOtherVersionsOfItsMajor) {
  const plan::Plan plan = plan_of(kBuild + "cuda = [12.9, 13.2]\n" + kTest + "cuda = [12.0, 13.0]");
  EXPECT_EQ(plan.job("test-t-linux-64-cuda12.0").build, "build-b-linux-64-cuda12.9");
  EXPECT_EQ(plan.job("test-t-linux-64-cuda13.0").build, "build-b-linux-64-cuda13.2");
}

TEST(Plan, ASetRunsItsCellsWhatTheyNeedAndChecks) {
  const std::string text =
      "[matrix]\ncuda = [12.8, 13.0]\nsets = { pr = { cuda = 13 }, one = { job = 't', cuda = 12.8 "
      "} "
      "}\n[check.c]\nrun = 'x'\n" +
      kBuild + kTest;
  EXPECT_THAT(outline(plan_of(text, "pr").jobs),
              ElementsAre("check-c", "!build-b-cuda12.8", "build-b-cuda13.0", "!test-t-cuda12.8",
                          "test-t-cuda13.0"));
  EXPECT_THAT(outline(plan_of(text, "one").jobs),
              ElementsAre("!check-c", "build-b-cuda12.8", "!build-b-cuda13.0", "test-t-cuda12.8",
                          "!test-t-cuda13.0"));
  EXPECT_THROW(plan_of(text, "nightly"), Error);
}

TEST(Config, ErrorsGiveLineCauseAndCure) {
  struct Case {
    std::string text;
    int line;
    const char* says;
  };
  const std::string h100 = "[runner.h100]\ngpu = 'sm_90'\ndriver = 580\n";
  const Case cases[] = {
      {"", 1, "has no jobs"},
      {kBuild + "arch = 90", 3, "did you mean `archs`"},
      {kBuild + "environment = {}", 3, "did you mean `env`"},
      {"[build.b]\nknid = 'cmake'", 2, "did you mean `kind`"},
      {"[build.b]\nkind = 'cmkae'", 2, "did you mean `cmake`"},
      {"\n[biuld.b]\nkind = 'cmake'", 2, "did you mean `build`"},
      {"[build]\nkind = 'cmake'", 2, "[build.main]"},
      {"[build.'../x']\nkind = 'cmake'", 1, "cannot be the name"},
      {"[build.b]\nkind = “cmake”", 2, "curly quotes"},
      {"```toml\n" + kBuild + "```", 1, "Markdown"},
      {"\xFF\xFE\x01\xDC\x01\xDC", 1, "save the file as UTF-8"},
      {kBuild + "setup = { win = 'a', Windows = 'b' }", 3, "two values for win"},
      {kBuild + "cuda = 12.8.1", 3, "in quotes"},
      {kBuild + "cuda = [\n12.8,\n'twelve']", 5, "not a CUDA version"},
      {kBuild + "cuda = []", 3, "is empty"},
      {kBuild + "platform = 'linux64'", 3, "did you mean `linux-64`"},
      {kBuild + "setup = { macos = 'x' }", 3, "not a platform"},
      {kBuild + "dir = ['a', 'b']", 3, "must be one value"},
      {kBuild + "archs = 'native'", 3, "need not have the GPU"},
      {kBuild + "needs = 'b'", 3, "b needs b"},
      {kBuild + "exclude = { cdua = 12 }", 3, "did you mean `cuda`"},
      {kBuild + "exclude = { platform = 'linux' }", 1, "leaves nothing"},
      {"[matrix]\ncuda = 12.8\nsets.pr = { cuda = 13 }\n" + kBuild, 3, "which no job has"},
      {kBuild + "[test.t]\nbuild = 'bb'", 4, "did you mean `b`"},
      {kBuild + kTest + "timeout = 'soon'", 5, "a time such as"},
      {kBuild + kTest + "platform = 'win-64'", 3, "not built for platform win-64"},
      {"[toolkit]\ncomponents = 'cublas@12'", 2, "comes with the CUDA release"},
      {"[cache]\nsize = 'lots'", 2, "a size such as"},
      {kBuild + "cuda = 13.0\narchs = [80,\n70]", 5, "dropped every architecture older than sm_75"},
      {kBuild + "cuda = 14.0\narchs = 70", 4, "dropped"},
      {kBuild + "cuda = 12.0\narchs = 100", 4, "needs CUDA 12.8"},
      {kBuild + "cuda = 12.8\narchs = '100f'", 4, "needs CUDA 12.9"},
      {h100 + kBuild + "archs = '80-real'\n" + kTest, 1, "add sm_90"},
      {h100 + kBuild + "cuda = 13.2\narchs = 80\n" + kTest, 1, "PTX ISA 9.2"},
      {"[runner.old]\ndriver = 570\n" + kBuild + "cuda = 13.0\n" + kTest + "gpu = 'old'", 1,
       "needs driver 580"},
  };
  for (const Case& c : cases) {
    try {
      plan_of(c.text);
      ADD_FAILURE() << "accepted:\n" << c.text;
    } catch (const Error& error) {
      EXPECT_EQ(error.problem().place, fmt("cukiln.toml:{}", c.line)) << c.text;
      EXPECT_THAT(describe(error), AllOf(HasSubstr(c.says), HasSubstr("hint: "))) << c.text;
      EXPECT_EQ(error.problem().exit, Exit::kUsage);
    }
  }
}

TEST(Config, RefusesWhatIsPastItsLimits) {
  const auto repeat = [](int count, const std::string& text) {
    std::string all;
    for (int i = 0; i < count; ++i) all += replace_all(text, "#", std::to_string(i));
    return all;
  };
  const std::string wide = "kind = 'cmake'\naxes.AXIS = [" + repeat(4000, "#,") + "]\n";
  const std::pair<std::string, const char*> cases[] = {
      {std::string(3 << 20, '\n'), "larger than 2.0 MiB"},
      {"[" + repeat(200'000, "'.'.") + "a]", "nested more than 16 deep"},
      {"a = " + repeat(100'000, "[{a="), "nested more than 16 deep"},
      {kBuild + "include = [" + repeat(5000, "{ x = # },") + "]\naxes.x = 1",
       "more than 4096 cells"},
      {repeat(6, "[build.b#]\n" + wide), "more than 20000 jobs"},
      {repeat(2, "[build.b#]\n" + replace_all(wide, "AXIS", "x#")) + "needs = 'b0'",
       "needs in all"},
      {"[matrix]\n" + repeat(300, "needs = 'b#'\n[build.b#]\nkind = 'cmake'\n").substr(13),
       "wait for one another"},
  };
  Sandbox box;
  for (const auto& [text, says] : cases) {
    box.write("cukiln.toml", text);
    const platform::Outcome outcome = box.cukiln({"plan"});
    EXPECT_EQ(outcome.status, 2) << says;
    EXPECT_THAT(outcome.err, AllOf(HasSubstr(says), HasSubstr("cukiln.toml:")));
  }
  const std::string dots(40, '.');
  EXPECT_NO_THROW(plan_of(
      fmt("# {0}\n[check.c]\nsetup = ['\\', \"\\\"{0}\"]\nrun = ''''{0}\n'''' # {0}", dots)));
}

TEST(Config, MeansTheSameHoweverItWasSaved) {
  const std::string text = "[matrix]\ncuda = 12.10\n[check.c]\nrun = '''\na\nb'''\n";
  std::string utf16 = "\xFF\xFE";
  for (const char c : text) utf16 += {c, '\0'};
  for (const std::string& variant : {"\xEF\xBB\xBF" + replace_all(text, "\n", "\r\n"), utf16,
                                     "# note\n" + replace_all(text, "12.10", "\"12.10\"")}) {
    EXPECT_EQ(config::parse(variant, "/").digest, config::parse(text, "/").digest);
  }
  EXPECT_NE(config::parse(replace_all(text, ".10", ".1"), "/").digest,
            config::parse(text, "/").digest);
}

TEST(Config, ReadsValuesPerPlatformAndDurations) {
  config::Table table = config::Table::parse(
      "env = { A = 1.10, B = { win = 'w', win-arm64 = 'a' } }\nt = '1h 30 mins'\nn = 0xC0000409",
      "f");
  const auto env = table.platform_variables("env", "");
  EXPECT_EQ(env.on("linux-64"), (config::Variables{{"A", "1.10"}}));
  EXPECT_EQ(env.on("win-64").at("B"), "w");
  EXPECT_EQ(env.on("win-arm64").at("B"), "a");
  EXPECT_EQ(table.duration("t", "")->count(), 5400);
  EXPECT_EQ(table.integer("n", ""), 0xC0000409);
}

TEST(PlanCommand, PrintsJsonAndATable) {
  Sandbox box;
  EXPECT_EQ(box.cukiln({"plan"}).status, 2);
  box.write("cukiln.toml", kBuild + "cuda = 12.10\nplatform = 'win-arm64'\n" + kTest);
  const Json test = parse_json(box.cukiln({"plan", "--json"}).out, "plan").at("jobs").at(1);
  EXPECT_EQ(test.at("kind"), "test");
  EXPECT_EQ(test.at("cuda"), "12.10");
  EXPECT_EQ(test.at("needs").at(0), "build-b-win-arm64-cuda12.10");
  EXPECT_EQ(test.at("run"), false);
  EXPECT_THAT(box.cukiln({"plan"}).out, HasSubstr("no: " + test.at("reason").get<std::string>()));
}

}  // namespace
}  // namespace cukiln::testing
