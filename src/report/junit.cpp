#include "report/junit.h"

#include <algorithm>

#include "report/markup.h"

namespace cukiln::report {
namespace {

using runner::CaseResult;
using runner::CaseStatus;
using runner::JobResult;
using runner::Status;

std::string properties(std::initializer_list<std::pair<const char*, std::string>> entries) {
  std::string out;
  for (const auto& [name, value] : entries) {
    if (!value.empty()) out += fmt(R"(<property name="{}" value="{}"/>)", name, escaped(value));
  }
  return out.empty() ? "" : "<properties>" + out + "</properties>";
}

/// `problem` is the element for a failed case: "failure" or "error".
std::string test_case(const JobResult& job, const CaseResult& result, const char* problem) {
  const auto flag = [](bool set) { return set ? "true" : ""; };
  std::string body = properties({{"flaky", flag(result.flaky)},
                                 {"order-dependent", flag(result.order_dependent)},
                                 {"reused", flag(result.reused)},
                                 {"forgiven", result.forgiven},
                                 {"reproduce", result.reproduce}});
  if (result.status == CaseStatus::kFailed) {
    std::string text = result.output;
    for (const runner::Finding& finding : result.findings) text += to_string(finding) + "\n";
    body += fmt(R"(<{0} message="{1}">{2}</{0}>)", problem, escaped(result.message), escaped(text));
  } else if (result.status == CaseStatus::kSkipped) {
    body += fmt(R"(<skipped message="{}"/>)", escaped(result.message));
  } else if (!result.output.empty()) {
    body += fmt("<system-out>{}</system-out>", escaped(result.output));
  }
  return fmt("    <testcase name=\"{}\" classname=\"{}\" time=\"{:.3f}\">{}</testcase>\n",
             escaped(result.name), escaped(job.id), result.seconds, body);
}

struct Counts {
  std::ptrdiff_t tests = 0, failures = 0, errors = 0, skipped = 0;

  [[nodiscard]] std::string attributes() const {
    return fmt(R"(tests="{}" failures="{}" errors="{}" skipped="{}")", tests, failures, errors,
               skipped);
  }
};

std::string suite(const JobResult& job, Counts& total) {
  const auto count = [&](CaseStatus status) {
    return std::ranges::count(job.cases, status, &CaseResult::status);
  };
  Counts counts{.tests = std::ssize(job.cases),
                .failures = count(CaseStatus::kFailed),
                .skipped = count(CaseStatus::kSkipped)};
  std::string cases;
  for (const CaseResult& result : job.cases) cases += test_case(job, result, "failure");
  if (job.cases.empty() || (job.status != Status::kPassed && counts.failures == 0)) {
    CaseResult whole{
        .name = job.id, .seconds = job.seconds, .message = job.reason, .output = job.output};
    ++counts.tests;
    if (job.status == Status::kPassed) whole.status = CaseStatus::kPassed;
    if (job.status == Status::kNotRun) whole.status = CaseStatus::kSkipped, ++counts.skipped;
    if (job.status == Status::kFailed) ++counts.failures;
    if (job.status == Status::kBroken) ++counts.errors;
    cases += test_case(job, whole, job.status == Status::kBroken ? "error" : "failure");
  }
  total = {total.tests + counts.tests, total.failures + counts.failures,
           total.errors + counts.errors, total.skipped + counts.skipped};
  return fmt("  <testsuite name=\"{}\" {} time=\"{:.3f}\">{}\n{}  </testsuite>\n", escaped(job.id),
             counts.attributes(), job.seconds,
             properties({{"gpu", job.gpus.devices.empty() ? "" : job.gpus.devices[0].name},
                         {"driver", job.gpus.driver},
                         {"mode", job.mode},
                         {"shard", job.shard}}),
             cases);
}

}  // namespace

std::string to_junit(std::span<const JobResult> results) {
  Counts total;
  std::string suites;
  for (const JobResult& job : results) suites += suite(job, total);
  return fmt("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {}>\n{}</testsuites>\n",
             total.attributes(), suites);
}

}  // namespace cukiln::report
