#include "report/terminal.h"

#include <algorithm>

#include "platform/console.h"

namespace cukiln::report {
namespace {

using console::Tone;
using runner::CaseResult;
using runner::CaseStatus;
using runner::JobResult;
using runner::Status;

std::string indented(std::string_view text) {
  std::string out;
  for (const std::string_view line : lines(text)) out += fmt("{:13}{}\n", "", line);
  return out;
}

std::string headline(const CaseResult& result) {
  const std::string remarks = remarks_on(result);
  return fmt("[{:6.2f}s] {}{}", result.seconds, result.name,
             remarks.empty() ? "" : " (" + remarks + ")");
}

void print_case(const CaseResult& result) {
  if (result.status == CaseStatus::kFailed) {
    console::status("FAIL", headline(result), Tone::kBad);
  } else if (result.status == CaseStatus::kSkipped) {
    console::status("SKIP", headline(result), Tone::kWarning);
  } else if (deserves_a_look(result)) {
    console::status(result.flaky ? "FLAKY" : "PASS", headline(result), Tone::kWarning);
  } else {
    console::status(result.reused ? "REUSED" : "PASS", headline(result));
  }
}

void print_findings(const CaseResult& result) {
  for (const runner::Finding& finding : result.findings) {
    console::log(indented(to_string(finding)));
  }
}

void print_verdict(const JobResult& result) {
  std::string text = fmt("[{:6.2f}s] {}", result.seconds, result.id);
  if (!result.shard.empty()) text += ", shard " + result.shard;
  if (!result.cases.empty()) text += ": " + tally(result);
  if (!result.reason.empty()) text += (result.cases.empty() ? ": " : "; ") + result.reason;
  switch (result.status) {
    case Status::kPassed:
      return console::status("Passed", text);
    case Status::kFailed:
      return console::status("Failed", text, Tone::kBad);
    case Status::kNotRun:
      return console::status("Not run", text, Tone::kWarning);
    case Status::kBroken:
      return console::status("Broken", text + " (the runner is at fault)", Tone::kBad);
  }
}

void print_coverage(const JobResult& result) {
  constexpr std::size_t kMostShown = 50;
  const Strings& missed = result.unlaunched_kernels;
  console::status("Coverage", fmt("{} of {} launched{}", result.kernel_count - missed.size(),
                                  count_of(result.kernel_count, "kernel"),
                                  missed.empty() ? "" : "; never launched:"));
  console::log(indented(join(std::span(missed).first(std::min(missed.size(), kMostShown)), "\n")));
  if (missed.size() > kMostShown) {
    console::log(indented(fmt("and {} more, in the job's result", missed.size() - kMostShown)));
  }
}

}  // namespace

void TestProgress::job_started(const JobResult& job, std::size_t test_count) {
  test_count_ = test_count;
  std::string where;
  if (const auto& devices = job.gpus.devices; !devices.empty()) {
    where = fmt(" on {} ({}, sm_{}, driver {})", count_of(devices.size(), "GPU"), devices[0].name,
                devices[0].sm, job.gpus.driver);
  }
  console::status("Testing", fmt("{}: {}{}", job.id, count_of(test_count, "test"), where));
}

void TestProgress::progressed(std::size_t finished, const Strings& running) {
  console::live(running.empty() ? ""
                                : fmt("{:>12} {}/{}: {}", "Running", finished, test_count_,
                                      join(running, ", ")));
}

void TestProgress::case_finished(const CaseResult& result) {
  print_case(result);
  if (result.status != CaseStatus::kSkipped) console::log(indented(result.output));
  print_findings(result);
}

std::string remarks_on(const CaseResult& result) {
  Strings remarks;
  if (!result.message.empty()) remarks.push_back(result.message);
  if (result.flaky) remarks.push_back(fmt("flaky: passed on attempt {}", result.attempts));
  if (result.order_dependent) {
    remarks.emplace_back("order-dependent: fails after other cases, passes alone");
  }
  if (!result.forgiven.empty()) remarks.push_back("forgiven: " + result.forgiven);
  return join(remarks, "; ");
}

bool deserves_a_look(const CaseResult& result) {
  return result.flaky || result.order_dependent || !result.forgiven.empty() ||
         (result.status == CaseStatus::kPassed && !result.message.empty());
}

std::string tally(const JobResult& result) {
  const auto count = [&](auto value, auto member) {
    return std::ranges::count(result.cases, value, member);
  };
  const auto counted = [](std::initializer_list<std::pair<std::ptrdiff_t, const char*>> counts) {
    Strings parts;
    for (const auto& [number, word] : counts) {
      if (number > 0) parts.push_back(fmt("{} {}", number, word));
    }
    return join(parts, ", ");
  };
  const auto order_dependent = std::ranges::count_if(result.cases, [](const CaseResult& each) {
    return each.order_dependent && each.status == CaseStatus::kPassed;
  });
  const std::string remarks =
      counted({{count(true, &CaseResult::reused), "reused"},
               {count(true, &CaseResult::flaky), "flaky"},
               {order_dependent, "order-dependent"},
               {std::ssize(result.cases) - count("", &CaseResult::forgiven), "forgiven"}});
  const std::string others =
      counted({{count(CaseStatus::kFailed, &CaseResult::status), "failed"},
               {count(CaseStatus::kSkipped, &CaseResult::status), "skipped"}});
  return fmt("{}: {} passed{}{}", count_of(result.cases.size(), "test"),
             count(CaseStatus::kPassed, &CaseResult::status),
             remarks.empty() ? "" : " (" + remarks + ")", others.empty() ? "" : ", " + others);
}

void print_job(const JobResult& result) {
  if (result.kernel_count > 0) print_coverage(result);
  print_verdict(result);
  console::log(indented(result.output));
  for (const std::string& note : result.notes) console::log(indented("note: " + note));
  if (!result.hint.empty()) console::log(indented("hint: " + result.hint));
}

void print_failures(std::span<const JobResult> results) {
  for (const JobResult& result : results) {
    if (result.status == Status::kPassed) continue;
    print_verdict(result);
    for (const CaseResult& failed : result.cases) {
      if (failed.status != CaseStatus::kFailed) continue;
      print_case(failed);
      print_findings(failed);
      if (!failed.reproduce.empty()) console::log(indented("reproduce: " + failed.reproduce));
    }
  }
}

}  // namespace cukiln::report
