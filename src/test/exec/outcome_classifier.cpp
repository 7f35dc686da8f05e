#include "test/exec/outcome_classifier.h"

#include <algorithm>

#include "base/pattern.h"
#include "test/exec/cuda_errors.h"

namespace cukiln::test {
namespace {

using enum runner::CaseStatus;

/// Returns the line of `output` in which the dynamic loader, a shell or an interpreter says that it
/// could not start a program. A wrapper script may replace their exit status.
std::optional<std::string> find_start_error(std::string_view output, std::uint32_t status) {
  if (status == 0) return std::nullopt;
  static const Pattern loader_error(
      R"(: error while loading shared libraries: |: (symbol lookup|relocation) error: )"
      R"(|(?<!weak) version `[^']+' not found \(required by |: CPU ISA level is lower than required)"
      R"(|^FATAL: kernel too old|: bad interpreter: |: cannot execute binary file)"
      R"(|: cannot execute: required file not found|^\S*sh: \d+: (cannot open|Can't open) )"
      R"(|^\S*python[\d.]*(\.exe)?: (can't open file|No module named) )");
  static const Pattern exec_error(
      R"(: (command )?not found$|: (No such file or directory|Permission denied|Exec format error)$)");
  // execvp passes a file of an unknown format to sh.
  static const Pattern shell_syntax_error(
      R"(^[^:]+: \d+: Syntax error: .*(unexpected|Unterminated))");
  for (const std::string_view line : lines(output)) {
    if (!line.contains(": ")) continue;
    if (loader_error.found_in(line) ||
        ((status == 126 || status == 127) && exec_error.found_in(line)) ||
        (status == 2 && shell_syntax_error.found_in(line)))
      return std::string(trim(line));
  }
  return std::nullopt;
}

/// Whether a PASS_REGULAR_EXPRESSION asserts the framework's failure or zero-test summary.
bool expects_failure_summary(const Expectations& expectations) {
  static const Pattern failure(R"((?i)fail|error|no test|\b0 test)");
  return std::ranges::any_of(expectations.pass_expressions,
                             [](const std::string& text) { return failure.found_in(text); });
}

/// The rules of cmCTestRunTest::EndTest, for a process that exited normally with `status`.
TestOutcome apply_ctest_rules(const Expectations& expectations, const Evidence& evidence,
                              std::uint32_t status) {
  const ExpressionMatches& matches = evidence.matches;
  if (status == expectations.skip_return_code) return {kSkipped, evidence.process.description};
  // The output of a skipped case does not excuse a failure of its program.
  if (matches.skip && (!evidence.case_result || status == 0)) return {kSkipped};
  std::optional<std::string> failure;
  if (matches.fail) {
    failure = fmt("printed `{}`", *matches.fail);
  } else if (expectations.pass_expressions.empty()) {
    if (status != 0) failure = evidence.process.description;
  } else if (!matches.pass) {
    failure = fmt("did not print `{}`", expectations.pass_expressions.front());
  }
  if (!expectations.will_fail) return {failure ? kFailed : kPassed, failure.value_or("")};
  return failure ? TestOutcome{kPassed} : TestOutcome{kFailed, "passed, but has WILL_FAIL"};
}

/// Classifies a process that exited normally with `status`, or whose real status is accounted for.
TestOutcome classify_exit(const Expectations& expectations, const Evidence& evidence,
                          std::uint32_t status) {
  // A failure summary that follows a passed case is a failure outside any case.
  const bool failed_summary = evidence.summary == Summary::kFailed && !evidence.has_other_failure;
  const Summary result = failed_summary               ? Summary::kFailed
                         : evidence.case_result       ? *evidence.case_result
                         : evidence.has_other_failure ? Summary::kNone
                                                      : evidence.summary;
  if (result == Summary::kSkipped && status == expectations.framework_skip_status) status = 0;
  TestOutcome outcome = apply_ctest_rules(expectations, evidence, status);
  const bool expects_summary = evidence.matches.pass && expects_failure_summary(expectations);
  if (result == Summary::kFailed && !expectations.will_fail && !expects_summary)
    return {kFailed, "reported a failure"};
  if (result == Summary::kNoTests && outcome.status != kSkipped && !expects_summary)
    return {kFailed, "ran no tests"};
  if (outcome.status != kPassed) return outcome;
  if (result == Summary::kSkipped) return {kSkipped};
  if (result == Summary::kUnfinished && !expectations.will_fail && !evidence.matches.pass)
    return {kFailed, evidence.process.description + " before it reported a result"};
  return outcome;
}

}  // namespace

TestOutcome classify_outcome(const Expectations& expectations, const Evidence& evidence) {
  const ProcessResult& process = evidence.process;
  const bool succeeded = process.status == 0 && !process.aborted;
  if (evidence.cuda_error && !expectations.will_fail && !expectations.allows_cuda_errors)
    return {kFailed, "lost its CUDA context: " + describe_cuda_error(*evidence.cuda_error)};
  if (evidence.report_error) {
    return {kFailed, succeeded ? *evidence.report_error
                               : fmt("{}, and {}", process.description, *evidence.report_error)};
  }
  if (evidence.has_other_failure && !process.crashed && !process.aborted)
    return classify_exit(expectations, evidence, 0);
  if (process.aborted) return {kFailed, process.description};
  if (const auto error = find_start_error(evidence.output, process.status))
    return {kFailed, "a program did not start: " + *error};

  if (process.allowed_exit_reason && evidence.has_complete_report) {
    TestOutcome outcome = classify_exit(expectations, evidence, 0);
    outcome.forgiven = *process.allowed_exit_reason;
    if (outcome.status != kFailed) return outcome;
  }
  TestOutcome outcome = process.crashed ? TestOutcome{kFailed, process.description}
                                        : classify_exit(expectations, evidence, process.status);
  if (outcome.status == kFailed && process.allowed_exit_reason) {
    outcome.message =
        process.description + ", which is forgiven only after a complete report with no failure";
  }
  return outcome;
}

}  // namespace cukiln::test
