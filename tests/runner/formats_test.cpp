// Files that cukiln reads: what tools printed on a real GPU, stored results, and settings.
#include <fstream>
#include <sstream>

#include "runner/baseline.h"
#include "runner/launch.h"
#include "runner/rig.h"
#include "runner/tool_output.h"

namespace cukiln::testing {
namespace {

fs::path recorded(const std::string& name) { return source_dir() / "tests/runner/recorded" / name; }

TEST(SanitizerLog, GivesEachFindingOnceWithItsKernelAndLine) {
  const std::pair<std::string, Strings> cases[] = {
      {"memcheck-ok", {}},
      {"memcheck-host", {}},
      {"memcheck",
       {"Invalid __global__ write of size 4 bytes, in overrun(int *) at faults.cu:5",
        "Program hit cudaErrorLaunchFailure (error 719) due to \"unspecified launch failure\" on "
        "CUDA API call to cudaDeviceSynchronize."}},
      {"racecheck",
       {"Error: Race reported between Write access and Read access (faults.cu:9), in race(int *) "
        "at faults.cu:8"}},
      {"initcheck",
       {"Uninitialized __global__ memory read of size 4 bytes, in copy(int *, const int *) at "
        "faults.cu:11"}},
      {"synccheck",
       {"Barrier error detected. Invalid arguments., in diverge(int *) at faults.cu:13"}}};
  for (const auto& [name, expected] : cases) {
    std::ifstream file(recorded(name + ".txt"));
    const runner::SanitizerLog log = runner::read_sanitizer_log(file);
    Strings findings;
    for (const runner::Finding& finding : log.findings) findings.push_back(to_string(finding));
    EXPECT_EQ(findings, expected);
    EXPECT_TRUE(log.complete) << name;
  }
}

TEST(NcuLog, GivesEachKernelsMedianMetrics) {
  std::ifstream sound(recorded("ncu-ok.txt"));
  const runner::KernelRecord spin = runner::read_ncu_log(sound).kernels.at(1);
  EXPECT_EQ(spin.name, "spin(int*, int)");
  EXPECT_EQ(spin.launches, 5U);
  EXPECT_EQ(spin.metrics, (std::map<std::string, double>{{"duration", 157'632},
                                                         {"sm__inst_executed.sum", 55'014}}));
  std::ifstream crash(recorded("ncu-crash.txt"));
  EXPECT_EQ(runner::read_ncu_log(crash).error, "") << "the test's failure is not ncu's";
  std::ifstream unknown(recorded("ncu-unknown-metric.txt"));
  EXPECT_THAT(runner::read_ncu_log(unknown).error, HasSubstr("no_such__metric.sum"));
}

TEST(NcuLog, IsReadInAnyLocale) {
  const std::pair<std::string, double> cases[] = {
      {"2,368", 2368},  {"2.368", 2368},           {"1.234.567,50", 1234567.5},
      {"-0,25", -0.25}, {"1\u202F234,50", 1234.5}, {"1,234.50", 1234.5}};
  for (const auto& [text, value] : cases) {
    std::istringstream log(
        "\"ID\",\"Kernel Name\",\"Metric Name\",\"Metric Value\"\n\"0\",\"k\",\"m\",\"" + text +
        "\"");
    EXPECT_EQ(runner::read_ncu_log(log).kernels.at(0).metrics.at("m"), value) << text;
  }
}

TEST(Results, OfFormatOneStillOpen) {
  const runner::JobResult result = runner::read_result(recorded("result-format-1.json"));
  EXPECT_EQ(result.status, runner::Status::kFailed);
  EXPECT_EQ(result.gpus.devices.at(0).sm, 90);
  EXPECT_EQ(
      std::ranges::count(result.cases, runner::CaseStatus::kFailed, &runner::CaseResult::status),
      3);
}

TEST(Baseline, AllowsForTheNoiseThatItMeasured) {
  const Sandbox sandbox;
  std::vector<runner::JobResult> runs;
  for (const double noise : {0, 10'000, -10'000, 5'000, -5'000}) {
    const runner::CaseResult test{.name = "t",
                                  .kernels = {{"steady", 1, {{"duration", 1e5}, {"bytes", 64}}},
                                              {"noisy", 1, {{"duration", 1e5 + noise}}}}};
    runs.push_back({.id = "job", .gpus = {.devices = {{.name = "H100"}}}, .cases = {test}});
  }
  const fs::path file = sandbox.dir() / "baseline.json";
  runner::save_baseline(file, runs);
  EXPECT_TRUE(runner::read_baseline(file, "job", "A100").empty());
  const runner::Baseline baseline = runner::read_baseline(file, "job", "H100");
  const std::tuple<std::string, std::string, double, bool> cases[] = {
      {"steady", "duration", 104'000, false}, {"steady", "duration", 120'000, true},
      {"noisy", "duration", 120'000, false},  {"noisy", "duration", 150'000, true},
      {"steady", "duration", 10'000, false},  {"steady", "bytes", 32, true},
      {"new", "duration", 1e9, false}};
  for (const auto& [kernel, metric, value, differs] : cases) {
    EXPECT_EQ(runner::compare(baseline, "t", {{kernel, 1, {{metric, value}}}}, 0.05).size(),
              differs ? 1U : 0U)
        << kernel << ' ' << value;
  }
}

TEST(Results, OfANewerFormatAreRefused) {
  EXPECT_THAT([] { runner::parse_result(R"({"format": 2, "status": "passed"})", "r"); },
              ::testing::ThrowsMessage<Error>(HasSubstr("newer cukiln")));
  EXPECT_EQ(runner::parse_result(R"({"format": 1, "status": "fine"})", "r").status,
            runner::Status::kFailed);
}

TEST(TestSettings, MistakesAreNamedWithTheirLine) {
  const std::pair<std::string, std::string> cases[] = {
      {"filter = '*sum'", "not a regular expression"},
      {"forgive = [{ exit = 1 }]", "why"},
      {"forgive = [{ exit = 0, why = 'w' }]", "other than 0"},
      {"forgive = [{ signal = 'SIGWHAT', why = 'w' }]", "not a signal"},
      {"modes = 'memchek'", "memcheck"},
      {"modes = 'ncu'\ngpu = false", "needs a GPU"},
      {"baseline = 'b.json'", "no mode measures"}};
  for (const auto& [settings, says] : cases) {
    try {
      const Rig rig(settings);
      ADD_FAILURE() << settings;
    } catch (const Error& error) {
      EXPECT_THAT(describe(error), ::testing::AllOf(HasSubstr(says), HasSubstr("cukiln.toml:2")));
    }
  }
}

TEST(Forgive, KeepsAllThirtyTwoBitsOfAWindowsStatus) {
  for (const char* typed : {"0xC0000409", "-1073740791"}) {
    const Rig rig(fmt("forgive = [{{ exit = {}, platform = 'win-64', why = 'w' }}]", typed));
    const bundle::Bundle bundle{.manifest = {.platform = "win-64"}};
    const runner::Options options;
    const runner::Session session{.bundle = bundle,
                                  .job = rig.manifest.jobs[0],
                                  .options = options,
                                  .config = rig.manifest.jobs[0].test};
    EXPECT_EQ(forgiveness(session, {.status = 0xC0000409}),
              "exited with 0xC0000409 (stack buffer overrun or abort): w");
    EXPECT_EQ(forgiveness(session, {.status = 0x09}), "");
    EXPECT_EQ(forgiveness(session, {.status = 0xC0000005}), "");
  }
}

}  // namespace
}  // namespace cukiln::testing
