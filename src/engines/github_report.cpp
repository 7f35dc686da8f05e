#include "engines/github_report.h"

#include <algorithm>
#include <regex>

#include "report/terminal.h"

namespace cukiln::engines {
namespace {

using runner::JobResult;
using runner::Status;

constexpr std::size_t kMostAnnotations = 50;
constexpr std::size_t kLargestSummary = 900'000;

struct Annotation {
  std::string file;
  std::string line;
  std::string text;

  bool operator==(const Annotation&) const = default;
};

std::string escaped(std::string_view text, std::string_view special) {
  std::string out;
  for (const char letter : text) {
    out += special.contains(letter) ? fmt("%{:02X}", int{letter}) : std::string(1, letter);
  }
  return out;
}

/// In the forms of nvcc and MSVC, gcc and clang, CMake, rustc, GoogleTest, Catch2 and pytest.
std::vector<Annotation> errors_in(std::string_view output) {
  static const std::regex kForms[] = {
      std::regex(R"((\S.*?)\((\d+)(?:,\d+)?\) ?: ((?:fatal |catastrophic )?error.*))"),
      std::regex(R"((\S.*?):(\d+):(?:\d+:)? ((?:fatal )?error.*|Failure|FAILED.*|\w+Error))"),
      std::regex(R"(CMake Error at (.*):(\d+) (.*))")};
  static const std::regex kRust(R"( *--> (.*):(\d+):\d+)");
  static const std::regex kColour("\033\\[[0-9;]*[mK]");
  std::vector<Annotation> found;
  const auto all = lines(output);
  for (std::size_t i = 0; i < all.size() && found.size() < kMostAnnotations; ++i) {
    const auto has = [&](std::string_view word) { return all[i].contains(word); };
    if (!has("rror") && !has("Failure") && !has("FAILED")) continue;
    const std::string line = std::regex_replace(std::string(all[i].substr(0, 1000)), kColour, "");
    const std::string next(i + 1 < all.size() ? all[i + 1].substr(0, 1000) : "");
    Annotation annotation;
    std::smatch match;
    if (line.starts_with("error") && std::regex_match(next, match, kRust)) {
      annotation = {match[1], match[2], line};
    } else if (std::ranges::any_of(
                   kForms, [&](auto& form) { return std::regex_match(line, match, form); })) {
      annotation = {match[1], match[2], match[3]};
      if (line.starts_with("CMake")) annotation.text += next;
    }
    if (!annotation.file.empty() && !std::ranges::contains(found, annotation))
      found.push_back(annotation);
  }
  return found;
}

std::string from_top(std::string file, const Strings& roots) {
  file = fs::path(replace_all(file, "\\", "/")).lexically_normal().generic_string();
  // A program's own messages name the files of the job's source copy.
  static const std::regex kSourceCopy(R"(.*/\.cukiln/sources/[^/]+/[^/]+/(.*))");
  if (std::smatch match; std::regex_match(file, match, kSourceCopy)) return match[1];
  for (const std::string& root : roots) {
    const std::string start = replace_all(root, "\\", "/") + "/";
    if (!root.empty() && file.starts_with(start)) return file.substr(start.size());
  }
  return file;
}

/// Text that Markdown shows as it is, within one cell.
std::string cell(std::string_view text) {
  std::string out;
  for (const char letter : text.substr(0, 300)) {
    if (std::string_view("\\`*_[]<>|&~$@#!").contains(letter)) out += '\\';
    out += letter == '\n' || letter == '\r' ? ' ' : letter;
  }
  return out;
}

std::string duration(double seconds) {
  return seconds < 120 ? fmt("{:.1f} s", seconds) : fmt("{:.0f} min", seconds / 60);
}

}  // namespace

std::string annotations(const JobResult& result, std::string_view log, bool advisory,
                        const Strings& roots) {
  if (result.status == Status::kPassed) return "";
  std::vector<Annotation> found = errors_in(log);
  for (const runner::CaseResult& each : result.cases) {
    if (each.status != runner::CaseStatus::kFailed || found.size() >= kMostAnnotations) continue;
    const std::vector<Annotation> places = errors_in(each.output);
    Annotation annotation = places.empty() ? Annotation() : places[0];
    annotation.text = fmt("{}: {}", each.name, each.message);
    for (const runner::Finding& finding : each.findings) {
      annotation.text += "\n" + to_string(finding);
      if (const std::size_t colon = finding.place.rfind(':');
          annotation.file.empty() && colon != std::string::npos) {
        annotation.file = finding.place.substr(0, colon);
        annotation.line = finding.place.substr(colon + 1);
      }
    }
    annotation.text +=
        "\n" + each.output.substr(each.output.size() - std::min(each.output.size(), 2000UZ));
    found.push_back(std::move(annotation));
  }
  if (found.empty()) found.push_back({.text = result.reason + "\n" + result.hint});
  std::string commands;
  for (const Annotation& annotation : found) {
    constexpr std::string_view kInProperty = "%\r\n:,";
    commands +=
        fmt("::{} title={}", advisory ? "warning" : "error", escaped(result.id, kInProperty));
    if (!annotation.file.empty()) {
      commands += fmt(",file={},line={}", escaped(from_top(annotation.file, roots), kInProperty),
                      escaped(annotation.line, kInProperty));
    }
    commands += fmt("::{}\n", escaped(trim(annotation.text), "%\r\n"));
  }
  return commands;
}

std::string step_summary(const plan::Plan& plan, const GithubPlan& handed,
                         std::span<const JobResult> results,
                         const std::map<std::string, compile::Tally>& tallies, Exit exit) {
  compile::Tally total;
  for (const compile::Tally& tally : tallies | std::views::values) {
    total.hits += tally.hits;
    total.device_reused += tally.device_reused;
    total.misses += tally.misses + tally.uncached;
    total.saved_ms += tally.saved_ms;
  }
  const double skipped_seconds =
      std::ranges::fold_left(handed.narrowing.skipped | std::views::values, 0.0, std::plus());
  std::string text = fmt("## {}\n\n", exit == Exit::kPassed   ? "Passed"
                                      : exit == Exit::kFailed ? "Failed"
                                                              : "Incomplete");
  if (!handed.set.empty()) {
    text += fmt("Only the set {} was run{}.\n\n", cell(handed.set),
                handed.marker.empty() ? "" : ", since the title holds " + cell(handed.marker));
  }
  text +=
      fmt("The cache had {} of {}, and the device code of {} more. It saved {} of compiling, and "
          "skipping {} saved {}.\n\n",
          total.hits, count_of(total.compiles(), "compile"), total.device_reused,
          duration(static_cast<double>(total.saved_ms) / 1000),
          count_of(handed.narrowing.skipped.size(), "job"), duration(skipped_seconds));
  text += "| Job | Platform | CUDA | Result | Time | Details |\n|---|---|---|---|--:|---|\n";
  for (const plan::Job& job : plan.jobs) {
    if (text.size() > kLargestSummary) return text + "\nThe other jobs are in the log.\n";
    const auto result = std::ranges::find(results, job.id, &JobResult::id);
    std::string status = "skipped";
    std::string time;
    std::string details = job.reason;
    if (result != results.end()) {
      status = to_string(result->status) + (job.advisory ? " (advisory)" : "");
      if (result->status != Status::kPassed) status = "**" + status + "**";
      time = duration(result->seconds);
      Strings parts = {result->cases.empty() ? "" : report::tally(*result), result->reason};
      parts.append_range(result->notes);
      std::erase(parts, "");
      details = join(parts, "; ");
    }
    text += fmt("| {} | {} | {} | {} | {} | {} |\n", cell(job.id), job.platform, cell(job.cuda),
                status, time, cell(details));
  }
  return text;
}

}  // namespace cukiln::engines
