// The HTML page, and the results that it and the gate read.
#include "base/json.h"
#include "report/html/page.h"
#include "report/stored.h"
#include "support/actor.h"
#include "support/sandbox.h"

namespace cukiln::testing {
namespace {

using runner::CaseStatus;
using runner::JobResult;
using runner::Status;

const std::string kMarkup = "</script><img src=x onerror=\"document.title='ran'\"><!--&";

JobResult test_job(const std::string& id, Status status) {
  return {.id = id,
          .kind = "test",
          .status = status,
          .cases = {{.name = "sums", .status = CaseStatus::kPassed}}};
}

/// Results as they might be downloaded from two machines, with markup in every text.
void write_results(const Sandbox& box) {
  JobResult build{.id = "build-kernels-linux-64-cuda12.8",
                  .kind = "build",
                  .status = Status::kPassed,
                  .notes = {kMarkup}};
  build.compiles = {
      {"slow.cu", "miss", "tile.h changed", 0, 8, {{"cicc sm_90", 0, 6}, {"ptxas sm_90", 6, 2}}},
      {kMarkup, kMarkup, kMarkup, 1, 1, {{kMarkup, 1, 1}}}};
  JobResult test = test_job("test-unit-linux-64-cuda12.8-h100-cupti", Status::kFailed);
  test.mode = "cupti";
  test.reason = test.hint = test.output = kMarkup;
  test.gpus.devices = {{.name = kMarkup}};
  test.kernel_count = 4;
  test.unlaunched_kernels = {"idle<float>()", kMarkup};
  test.cases[0].kernels = {{"sum<float>()", 3, {{"duration", 2000}, {kMarkup, 1}}},
                           {kMarkup, 1, {}}};
  test.cases.push_back({.name = kMarkup,
                        .message = kMarkup,
                        .output = "\x1B[31mexpected 4\x1B[0m\x01\xFF" + kMarkup,
                        .reproduce = kMarkup,
                        .findings = {{kMarkup}},
                        .kernels = {{"sum<float>()", 1, {{"duration", 9000}}}}});
  runner::write_result(box.dir() / "downloads/cpu", build);
  runner::write_result(box.dir() / "downloads/gpu/results", test);
  runner::write_result(box.dir() / "downloads/cpu",
                       {.id = test.id, .kind = "test", .mode = "cupti"});
  runner::write_result(box.dir() / "downloads/cpu",
                       {.id = kMarkup, .kind = kMarkup, .reason = kMarkup});
  box.write("downloads/cpu/damaged.json", "{");
}

TEST(Report, ShowsResultsFromOtherMachinesAndKeepsTextText) {
  Sandbox box;
  EXPECT_EQ(box.cukiln({"report"}).status, 3);
  write_results(box);
  const platform::Outcome outcome = box.cukiln({"report", "downloads", "-o", "page.html"});
  ASSERT_EQ(outcome.out, "page.html\n") << outcome;
  const std::string page = box.read("page.html");
  for (const char* part :
       {"<title>cukiln: Failed", "linux-64 CUDA 12.8", "test unit h100 cupti",
        "<pre>expected 4\uFFFD&#60;/script", "tile.h changed", "left:75.00%;width:25.00%",
        "2 of 4 kernels launched", "idle&#60;float&#62;()",
        R"(>4<td class="number">2.00 µs<td class="number">15.0 µs)",
        "damaged.json is not valid JSON", "No cukiln.toml here"}) {
    EXPECT_THAT(page, HasSubstr(part));
  }
  for (const char* part : {"<img", "<!--", "://"}) EXPECT_THAT(page, Not(HasSubstr(part)));
}

TEST(Report, ListsTheTestsInABrowser) {
  SKIP_WITHOUT("chromium");
  Sandbox box;
  write_results(box);
  ASSERT_TRUE(box.cukiln({"report", "downloads", "-o", "page.html"}).ok());
  box.env["HOME"] = box.dir();
  const platform::Outcome browser =
      box.run({"timeout", "120", "chromium", "--headless", "--no-sandbox", "--disable-gpu",
               "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND",
               "--dump-dom", "file://" + (box.dir() / "page.html").string()});
  ASSERT_TRUE(browser.ok()) << browser;
  EXPECT_THAT(browser.out, AllOf(HasSubstr("<title>cukiln: Failed"), HasSubstr(">2 of 2</span>")));
  EXPECT_THAT(browser.out.substr(browser.out.find(R"(id="rows")"), 200),
              HasSubstr("&lt;/script&gt;&lt;img"));
}

TEST(Report, IsNeverGreenerThanTheGate) {
  Sandbox box;
  box.write("cukiln.toml", "[check.a]\nrun = 'exit 0'\n[check.b]\nrun = 'exit 0'\n");
  const auto page = [&] { return read_file(std::string(trim(box.cukiln({"report"}).out))); };
  ASSERT_TRUE(box.cukiln({"run", "a"}).ok());
  EXPECT_THAT(page(), AllOf(HasSubstr("project: Incomplete<"), HasSubstr("it has no result")));
  ASSERT_TRUE(box.cukiln({"run", "b"}).ok());
  EXPECT_THAT(page(), HasSubstr("project: Passed<"));
  EXPECT_TRUE(box.cukiln({"report", "-o", "report.html"}).ok());
  EXPECT_EQ(box.cukiln({"gate"}).status, 0) << "the page is no source";
  box.write("new.cu", "");
  EXPECT_THAT(page(), AllOf(HasSubstr("project: Stale<"), HasSubstr("2 jobs: 2 passed")));
}

TEST(Report, StaysSmallWhenEverythingFails) {
  report::Run run{.plan = {{{.id = "t", .kind = plan::Kind::kTest}}},
                  .results = {test_job("t", Status::kFailed)}};
  run.results[0].cases.resize(3000, {.name = "case", .output = std::string(30'000, 'x')});
  const std::string page = report::to_html(run);
  EXPECT_LT(page.size(), 20 << 20);
  EXPECT_THAT(page, HasSubstr("Not shown here: 1998 more failed tests"));
}

TEST(Results, AFailedShardKeepsTheOthersCases) {
  std::vector parts = {test_job("t", Status::kPassed), test_job("t", Status::kFailed)};
  parts[0].shard = "1/2";
  parts[1].shard = "2/2";
  project::FingerprintValidator validator("");
  const JobResult whole = report::combine({.id = "t"}, parts, validator);
  EXPECT_EQ(whole.status, Status::kFailed);
  EXPECT_EQ(whole.cases.size(), 2);
}

}  // namespace
}  // namespace cukiln::testing
