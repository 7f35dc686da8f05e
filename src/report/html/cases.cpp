// Failures, remarks and the list of all tests.
#include <algorithm>
#include <ranges>

#include "base/json.h"
#include "report/html/sections.h"
#include "report/terminal.h"

namespace cukiln::report::html {
namespace {

using runner::CaseResult;
using runner::CaseStatus;
using runner::JobResult;
using runner::Status;

/// Keeps the page one that a browser opens, however much failed. The list of tests has the rest.
struct Budget {
  std::size_t cases = 0;  ///< For each job.
  std::size_t bytes = 16 << 20;
  int open = 5;

  std::string output(const std::string& text) {
    if (trim(text).empty()) return "";
    if (text.size() > bytes) return R"(<p class="dim">Its output is in the job's result file.</p>)";
    bytes -= text.size();
    return "<pre>" + escaped(text) + "</pre>";
  }
};

std::string line(std::string_view label, const std::string& text) {
  return text.empty() ? "" : fmt("<p><b>{}</b> <code>{}</code></p>", label, escaped(text));
}

std::string failed_case(const CaseResult& result, Budget& budget) {
  std::string body;
  for (const runner::Finding& finding : result.findings | std::views::take(100)) {
    body += line("Finding", to_string(finding));
  }
  body += left_out(result.findings.size(), 100, "finding") + budget.output(result.output) +
          line("Reproduce", result.reproduce);
  return fold(fmt(R"(<code>{}</code> <span class="dim">{}</span>)", escaped(result.name),
                  escaped(remarks_on(result))),
              body, budget.open-- > 0);
}

std::string failed_job(const JobResult& job, Budget& budget) {
  std::string text = fmt(R"(<article id="failure-{0}"><h3>{1} {0}</h3>)", escaped(job.id),
                         badge(to_string(job.status)));
  Strings summary = {job.cases.empty() ? "" : tally(job), job.reason};
  std::erase(summary, "");
  text += "<p>" + escaped(join(summary, "; ")) + "</p>" + budget.output(job.output);
  if (!job.hint.empty()) text += "<p><b>Hint</b> " + escaped(job.hint) + "</p>";
  std::size_t failed = 0;
  for (const CaseResult& result : job.cases) {
    if (result.status == CaseStatus::kFailed && failed++ < budget.cases) {
      text += failed_case(result, budget);
    }
  }
  return text + left_out(failed, budget.cases, "failed test") + "</article>\n";
}

}  // namespace

std::string failures(const Run& run) {
  std::vector<const JobResult*> failed;
  std::map<std::string, std::string> not_run;  // Their ids, by the reason.
  for (const JobResult& job : run.results) {
    if (job.status == Status::kNotRun) {
      not_run[job.reason + (job.hint.empty() ? "" : "; " + job.hint)] +=
          fmt(R"(<li id="failure-{0}"><code>{0}</code>)", escaped(job.id));
    } else if (job.status != Status::kPassed) {
      failed.push_back(&job);
    }
  }
  Budget budget{.cases = 1 + 1000 / std::max<std::size_t>(failed.size(), 1)};
  std::string text;
  for (const JobResult* job : failed) text += failed_job(*job, budget);
  for (const auto& [reason, ids] : not_run) {
    text += fmt(R"(<article><h3>{} <span>{}</span></h3><ul class="scroll">{}</ul></article>)",
                badge("not run"), escaped(reason), ids);
  }
  return text;
}

std::string remarks(const Run& run) {
  constexpr std::size_t kMost = 1000;
  std::string text;
  std::size_t count = 0;
  Budget budget;
  for (const JobResult& job : run.results) {
    const auto add = [&](const std::string& body) {
      text += fmt("<tr><td><code>{}</code><td>{}\n", escaped(job.id), body);
    };
    for (const std::string& note : job.notes) {
      if (count++ < kMost) add(escaped(note));
    }
    for (const CaseResult& result : job.cases) {
      if (result.status != CaseStatus::kPassed || !deserves_a_look(result) || count++ >= kMost)
        continue;
      add(fold(fmt("<code>{}</code> {}", escaped(result.name), escaped(remarks_on(result))),
               budget.output(result.output)));
    }
  }
  if (text.empty()) return "";
  return R"(<div class="scroll"><table class="list">)" + text + "</table></div>" +
         left_out(count, kMost, "remark");
}

std::string tests(const Run& run) {
  Json jobs = Json::array();
  for (const JobResult& job : run.results) {
    Json cases = Json::array();
    for (const CaseResult& result : job.cases) {
      const char* status = result.status == CaseStatus::kFailed    ? "failed"
                           : result.status == CaseStatus::kSkipped ? "skipped"
                           : result.reused                         ? "reused"
                                                                   : "passed";
      cases.push_back(
          {result.name, status, std::llround(result.seconds * 1000), remarks_on(result)});
    }
    if (!cases.empty()) jobs.push_back({{"id", job.id}, {"cases", std::move(cases)}});
  }
  if (jobs.empty()) return "";
  // With no "<" in it, the data cannot end its element.
  const std::string data =
      replace_all(jobs.dump(-1, ' ', false, Json::error_handler_t::replace), "<", "\\u003c");
  return R"(<form id="filter"><input name="text" type="search" placeholder="Filter by name" aria-label="Name">
<select name="status" aria-label="Status"><option value="">Any status<option>failed<option>skipped<option>passed<option>reused</select>
<select name="job" aria-label="Job"><option value="">All jobs</select>
<select name="order" aria-label="Order"><option value="status">Failures first<option value="time">Slowest first</select>
<span id="count" class="dim"></span></form><noscript>This list needs JavaScript.</noscript>
<table class="list"><thead><tr><th>Status<th>Test<th>Job<th class="number">Time<tbody id="rows"></table>
<button id="more" hidden>Show more</button><script type="application/json" id="data">)" +
         data + "</script>";
}

}  // namespace cukiln::report::html
