// Every job in one table: what it does on one side, and its cell on the other.
#include <algorithm>
#include <ranges>

#include "report/html/sections.h"
#include "report/terminal.h"

namespace cukiln::report::html {
namespace {

using runner::JobResult;

/// The labels of one side, in the order of the plan.
struct Side {
  Strings labels;
  std::map<std::string, std::size_t> places;

  std::size_t place(Strings words) {
    std::erase(words, "");
    const auto [entry, is_new] = places.try_emplace(join(words, " "), labels.size());
    if (is_new) labels.push_back(entry->first);
    return entry->second;
  }
};

std::string cell(const plan::Job& job, const JobResult* result, bool skipped) {
  if (result == nullptr) {
    return fmt(
        R"(<span class="job" title="{}">{}</span>)",
        escaped(job.id + ": " + (skipped ? "it passed before, on the same inputs" : job.reason)),
        skipped ? "skipped" : "not planned");
  }
  const std::string status = to_string(result->status);
  const auto failed =
      std::ranges::count(result->cases, runner::CaseStatus::kFailed, &runner::CaseResult::status);
  Strings details;
  if (job.advisory) details.emplace_back("advisory");
  if (failed > 0) details.push_back(fmt("{} of {}", failed, result->cases.size()));
  if (failed == 0 && !result->cases.empty())
    details.push_back(count_of(result->cases.size(), "test"));
  if (result->status != runner::Status::kNotRun) details.push_back(duration(result->seconds));
  Strings title = {job.id, result->cases.empty() ? "" : tally(*result), result->reason};
  std::erase(title, "");
  const std::string target = result->status != runner::Status::kPassed ? "failure-" + job.id
                             : result->cases.empty()                   ? "compiles-" + job.id
                                                                       : "tests";
  return fmt(R"(<a class="job {}" href="#{}" data-job="{}" title="{}">{} <small>{}</small></a>)",
             class_of(status), escaped(target), escaped(job.id), escaped(join(title, "\n")), status,
             join(details, ", "));
}

}  // namespace

std::string matrix(const Run& run) {
  std::map<std::string_view, const JobResult*> results;
  for (const JobResult& result : run.results) results[result.id] = &result;
  Side tasks;
  Side cells;
  std::map<std::pair<std::size_t, std::size_t>, std::string> content;
  for (const plan::Job& job : run.plan.jobs) {
    Strings axes = {job.platform, job.cuda.empty() ? "" : "CUDA " + job.cuda,
                    job.python.empty() ? "" : "Python " + job.python};
    axes.append_range(job.axes | std::views::values);
    const std::size_t task = tasks.place({std::string(plan::kind_name(job.kind)), job.name,
                                          job.runner, job.mode == "plain" ? "" : job.mode});
    content[{task, cells.place(axes)}] += cell(job, results[job.id], run.skipped.contains(job.id));
  }
  // A page is longer than it is wide.
  const bool turned = cells.labels.size() > std::max<std::size_t>(tasks.labels.size(), 6);
  const Strings& rows = (turned ? cells : tasks).labels;
  const Strings& columns = (turned ? tasks : cells).labels;
  const bool is_sparse = rows.size() * columns.size() > 50 * content.size();
  std::string text = fmt(R"(<div class="scroll"><table class="matrix{}">)",
                         run.plan.jobs.size() > 150 ? " dense" : "");
  if (is_sparse) {
    for (const auto& [at, jobs] : content) {
      text += fmt("<tr><th>{}<th>{}<td>{}\n", escaped(tasks.labels[at.first]),
                  escaped(cells.labels[at.second]), jobs);
    }
    return text + "</table></div>";
  }
  text += "<thead><tr><th>";
  for (const std::string& label : columns) text += "<th>" + escaped(label);
  text += "<tbody>";
  for (std::size_t row = 0; row < rows.size(); ++row) {
    text += "\n<tr><th>" + escaped(rows[row]);
    for (std::size_t column = 0; column < columns.size(); ++column) {
      const auto found = content.find(turned ? std::pair(column, row) : std::pair(row, column));
      text += "<td>" + (found == content.end() ? "" : found->second);
    }
  }
  return text + "</table></div>";
}

}  // namespace cukiln::report::html
