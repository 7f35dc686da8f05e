#include "test/exec/summary_parser.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/pattern.h"
#include "base/text.h"

namespace cukiln::test {
namespace {

using enum Summary;
using Counts = std::map<std::string, std::size_t>;

constexpr std::size_t kMaxSummaryLength = 1000;

/// Returns the number at the start of `text`, or 0.
std::size_t parse_leading_number(std::string_view text) {
  text = trim(text);
  return parse_number<std::size_t>(text.substr(0, text.find_first_not_of("0123456789")))
      .value_or(0);
}

/// Parses a list such as "3 passed, 1 failed" into the count for each label.
Counts parse_counts(std::string_view text, char separator) {
  Counts counts;
  for (const std::string& field : split(text, separator)) {
    const std::string_view item = trim(field);
    const std::size_t label_start = std::min(item.find(' '), item.size());
    counts[std::string(trim(item.substr(label_start)))] += parse_leading_number(item);
  }
  return counts;
}

Summary parse_libtest(std::string_view line) {
  if (line.starts_with("test result: FAILED. ")) return kFailed;
  if (!line.starts_with("test result: ok. ")) return kNone;
  if (!line.contains(". 0 passed") || !line.contains(" 0 measured")) return kPassed;
  return line.contains(" 0 ignored") ? kEmptyTarget : kSkipped;
}

Summary parse_boost_test(std::string_view line) {
  if (line.starts_with("Test setup error: "))
    return line.contains("no test cases matching") || line.contains("is empty") ? kNoTests
                                                                                : kFailed;
  if (!starts_with_any(line, {"*** ", "Test module \""})) return kNone;
  if (line == "*** No errors detected" || line.contains("\" has passed")) return kPassed;
  if (line.contains("\" was skipped")) return kSkipped;
  static const Pattern failure(
      R"(^\*\*\* (\d+ failures? (is|are)|Errors were) detected.* in the test )"
      R"(|^(\*\*\* The t|T)est module ".*" (has failed|was aborted|has timed out))");
  return failure.found_in(line) ? kFailed : kNone;
}

Summary replace_empty_target(Summary summary) {
  return summary == kEmptyTarget ? kNoTests : summary;
}

}  // namespace

std::string strip_ansi_escapes(std::string_view line) {
  std::string text;
  for (std::size_t start = 0; (start = line.find("\033[")) != std::string_view::npos;) {
    text += line.substr(0, start);
    const std::size_t final_byte = line.find_first_not_of("0123456789;:?", start + 2);
    line.remove_prefix(std::min(final_byte, line.size() - 1) + 1);
  }
  return text += line;
}

void SummaryParser::parse_line(std::string_view line) {
  std::string stripped;
  if (line.contains('\033')) line = stripped = strip_ansi_escapes(line);
  line = trim(line);
  parse_googletest(line);
  if (line.size() > kMaxSummaryLength) return;
  line.remove_prefix(line.rfind('\r') + 1);  // The summary may overwrite a progress bar.
  parse_catch2_and_doctest(line);
  parse_ctest(line);
  parse_pytest(line);
  parse_unittest(line);
  add_summary(parse_libtest(line));
  const Summary boost_summary = parse_boost_test(line);
  add_summary(boost_summary);
  has_open_boost_error_ =
      boost_summary == kNone && (has_open_boost_error_ || line.contains("): error: in \""));
}

void SummaryParser::add_summary(Summary summary, Source source) {
  if (summary == kNone) return;
  Summary& combined = source == Source::kPython ? scopes_.back().python : scopes_.back().native;
  combined = std::max(combined, summary);
  last_ = summary;
  googletest_.before_empty_run.reset();
}

void SummaryParser::close_scope(Source opened_by) {
  for (std::size_t index = scopes_.size() - 1; index > 0; --index) {
    if (scopes_[index].opened_by != opened_by) continue;
    scopes_.resize(index);
    googletest_.in_case = false;
    open_run_count_ = 0;
    has_open_boost_error_ = false;
    return;
  }
}

// The markers may follow a prefix, such as a rank from mpirun or a test's unterminated output.
void SummaryParser::parse_googletest(std::string_view line) {
  auto& state = googletest_;
  // After a skip in a global environment no case runs, yet the summary counts them all as passed.
  state.environment_skipped |= state.in_environment && line.ends_with(": Skipped");
  if (state.before_empty_run && line.starts_with("YOU HAVE ") && line.contains(" DISABLED ")) {
    scopes_.back().native = *state.before_empty_run;
    add_summary(kSkipped);
  }
  if (!line.contains("] ")) return;
  if (line.contains("[----------] ")) {
    state.in_environment = line.ends_with("environment set-up.");
  } else if (line.contains("[ RUN      ] ")) {
    state.in_case = true;
  } else if (line.contains("[==========] ")) {  // A listener may hide the result of each case.
    state.in_case = false;
    state.ran_tests = line.contains(" ran.") && !line.contains("] 0 tests");
  } else if (line.contains("[  PASSED  ] ")) {
    state.in_case = false;
    const Summary before = scopes_.back().native;
    const bool ran_tests = std::exchange(state.ran_tests, false);
    const bool skipped = std::exchange(state.environment_skipped, false);
    const bool none_passed = line.contains("] 0 tests");
    add_summary(none_passed && !ran_tests ? kNoTests : none_passed || skipped ? kSkipped : kPassed);
    if (last_ == kNoTests) state.before_empty_run = before;
  } else if (line.contains("[  FAILED  ] ")) {
    // In a complete run, "N tests, listed below:" repeats the failure after the count of passes.
    state.in_case = false;
    add_summary(kFailed);
  } else if (line.contains("[  SKIPPED ] ") || line.contains("[       OK ] ")) {
    state.in_case = false;
    state.ran_tests = true;
    if (line.contains("[  SKIPPED ] ")) add_summary(kSkipped);
  }
}

void SummaryParser::parse_catch2_and_doctest(std::string_view line) {
  Summary summary = kNone;
  if (starts_with_any(line, {"Randomness seeded to: ", "[doctest] run with \"--help\""})) {
    ++open_run_count_;
  } else if (line == "No tests ran" || line == "No tests ran.") {
    summary = kNoTests;
  } else if (line.starts_with("All tests passed")) {
    summary = kPassed;
  } else if (starts_with_any(line, {"test cases: ", "[doctest] test cases: "})) {
    // doctest counts the cases that its filter excludes as skipped, and not in the total.
    Counts counts = parse_counts(line.substr(line.find(':') + 1), '|');
    summary = counts["failed"] > 0                                  ? kFailed
              : counts["passed"] + counts["failed as expected"] > 0 ? kPassed
              : counts[""] > 0                                      ? kSkipped
                                                                    : kNoTests;
    if (!line.contains('|')) summary = kNone;
  } else if (line.starts_with("Failed ") && line.contains(" test case") &&
             line.contains(", failed ")) {
    summary = kFailed;  // Catch2 version 2's compact reporter.
  }
  if (summary != kNone && open_run_count_ > 0) --open_run_count_;
  add_summary(summary);
}

void SummaryParser::parse_ctest(std::string_view line) {
  if (line.starts_with("Test project ")) {
    scopes_.push_back({.opened_by = Source::kCTest});
  } else if (line == "No tests were found!!!") {
    close_scope(Source::kCTest);
    add_summary(kNoTests);
  } else if (line.contains("***Skipped") && line.ends_with(" sec")) {
    ++scopes_.back().skipped_count;
  } else if (line.contains("% tests passed")) {
    static const Pattern summary(R"(^\d+% tests passed(, \d+ tests? failed)?( out of \d+)?$)");
    if (!summary.found_in(line)) return;
    const std::size_t skipped_count = scopes_.back().skipped_count;
    close_scope(Source::kCTest);
    add_summary(line.contains(" failed") && !line.contains(", 0 ") ? kFailed
                : line.ends_with(fmt(" of {}", skipped_count))     ? kSkipped
                                                                   : kPassed);
  }
}

void SummaryParser::parse_pytest(std::string_view line) {
  if (line.starts_with('=') && line.contains(" test session starts =")) {
    scopes_.push_back({.opened_by = Source::kPython});
    return;
  }
  const std::size_t duration = line.rfind(" in ");
  if (duration == std::string_view::npos) return;
  static const Pattern summary(R"(^(=+ )?(no tests ran|\d+ [a-z ]+(, \d+ [a-z ]+)*))"
                               R"( in [\d.]+(s| seconds)( \([\d:]+\))?( =+)?$)");
  if (!summary.found_in(line)) return;
  const bool has_border = line.starts_with('=');
  const std::size_t start = line.find_first_not_of("= ");
  Counts counts = parse_counts(line.substr(start, duration - start), ',');
  const std::size_t passed_count = counts["passed"] + counts["xfailed"] + counts["xpassed"];
  const std::size_t error_count = counts["error"] + counts["errors"];
  const bool is_empty = counts["deselected"] > 0 || line.contains("no tests ran");
  // Other tools also print lines such as "2 errors in 0.1s".
  if (!has_border && !is_empty && passed_count + counts["failed"] + counts["skipped"] == 0) return;
  if (has_border) close_scope(Source::kPython);
  if (line.contains(" collected")) return;
  add_summary(counts["failed"] + error_count > 0      ? kFailed
              : passed_count > 0                      ? kPassed
              : counts["skipped"] > 0                 ? kSkipped
              : is_empty || line.contains(" warning") ? kNoTests
                                                      : kNone,
              Source::kPython);
}

void SummaryParser::parse_unittest(std::string_view line) {
  if (line.starts_with("Ran ") && line.contains(" test") && line.contains(" in ")) {
    unittest_count_ = parse_leading_number(line.substr(4));
  } else if (unittest_count_ && starts_with_any(line, {"OK", "FAILED", "NO TESTS RAN"})) {
    const std::size_t count = *std::exchange(unittest_count_, std::nullopt);
    const bool all_skipped =
        line == fmt("OK (skipped={})", count) || (count == 0 && line.contains("skipped="));
    add_summary(line.starts_with("FAILED") ? kFailed
                : all_skipped              ? kSkipped
                : count == 0               ? kNoTests
                                           : kPassed,
                Source::kPython);
  }
}

// A scope that is still open has no summary of its own, so its contents count.
Summary SummaryParser::get_combined() const {
  Summary combined = kNone;
  for (const Scope& scope : scopes_) combined = std::max(combined, scope.python);
  return std::max(combined, get_combined_native());
}

Summary SummaryParser::get_combined_native() const {
  Summary combined =
      googletest_.in_case || open_run_count_ > 0 || has_open_boost_error_ ? kUnfinished : kNone;
  for (const Scope& scope : scopes_) combined = std::max(combined, scope.native);
  return replace_empty_target(combined);
}

Summary SummaryParser::get_last() const {
  return open_run_count_ > 0 ? kUnfinished : replace_empty_target(last_);
}

}  // namespace cukiln::test
