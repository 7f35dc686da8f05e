// Decides whether a test passed. Single tests, batches and `run` commands all collect `Evidence`
// and call classify_outcome, so they cannot disagree.
#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "runner/results.h"
#include "test/exec/summary_parser.h"

namespace cukiln::test {

/// What the test's CTest properties, its framework and the config declare.
struct Expectations {
  bool will_fail = false;
  std::optional<std::uint32_t> skip_return_code;
  /// The exit status of the test's framework when every case was skipped.
  std::optional<std::uint32_t> framework_skip_status;
  Strings pass_expressions;
  bool allows_cuda_errors = false;
};

/// How the process ended. The default is a successful exit.
struct ProcessResult {
  std::uint32_t status = 0;
  bool crashed = false;
  /// It could not be started or timed out, or the tool that it ran under failed.
  bool aborted = false;
  std::string description = "exited with 0";
  /// Set if `forgive` lists `status` and may apply to this test.
  std::optional<std::string> allowed_exit_reason;
};

/// Which of CTest's regular expressions matched the output.
struct ExpressionMatches {
  bool pass = false;
  std::optional<std::string> fail;  ///< The expression that matched.
  bool skip = false;
};

struct Evidence {
  ProcessResult process;
  std::string_view output;  ///< At least the start and the end of it.
  ExpressionMatches matches;
  Summary summary = Summary::kNone;
  /// Set if the test is one case of a framework: that case's result, kUnfinished if it has none.
  std::optional<Summary> case_result;
  /// Whether the process reported a result for each of its cases.
  bool has_complete_report = false;
  std::optional<std::string> report_error;  ///< Why a report is missing or invalid.
  /// Another case of this process failed and is reported by itself. That explains a failing exit
  /// status and a failure summary.
  bool has_other_failure = false;
  std::optional<int> cuda_error;  ///< The CUresult with which a CUDA context was lost.
};

struct TestOutcome {
  runner::CaseStatus status = runner::CaseStatus::kFailed;
  std::string message;
  std::string forgiven;  ///< As CaseResult::forgiven.
};

/// Applies CTest's rules, and overrides them where they would pass or skip a test that did not
/// start, did not finish, ran no cases, reported a failure or lost its CUDA context.
[[nodiscard]] TestOutcome classify_outcome(const Expectations& expectations,
                                           const Evidence& evidence);

}  // namespace cukiln::test
