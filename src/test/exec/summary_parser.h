// Reads the summary that a test framework prints at the end of a run.
#pragma once
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cukiln::test {

/// Ordered by precedence: the combination of several runs is their maximum.
enum class Summary {
  kNone,         ///< The output has no summary.
  kEmptyTarget,  ///< libtest found no tests, which is normal for some targets of a Cargo package.
  kSkipped,      ///< Every test was skipped.
  kPassed,
  kNoTests,
  kUnfinished,  ///< A run started, and the output ends before its result.
  kFailed,
};

/// Parses the output of GoogleTest, Catch2, doctest, Boost.Test, libtest, ctest, pytest and
/// unittest, with or without colour. Summaries printed inside a ctest or pytest run are ignored,
/// because that run decides which failures are expected.
class SummaryParser {
 public:
  void parse_line(std::string_view line);

  /// Returns the combination of all runs.
  [[nodiscard]] Summary get_combined() const;
  /// As get_combined, without the runs of pytest and unittest.
  [[nodiscard]] Summary get_combined_native() const;
  /// Returns the last run's. If the process is a test program, that is its own summary.
  [[nodiscard]] Summary get_last() const;

 private:
  enum class Source { kNative, kCTest, kPython };
  /// The summaries printed at one nesting level.
  struct Scope {
    Source opened_by = Source::kNative;
    Summary native = Summary::kNone;
    Summary python = Summary::kNone;
    std::size_t skipped_count = 0;  ///< Of a ctest run.
  };

  void add_summary(Summary summary, Source source = Source::kNative);
  void close_scope(Source opened_by);
  void parse_googletest(std::string_view line);
  void parse_catch2_and_doctest(std::string_view line);
  void parse_ctest(std::string_view line);
  void parse_pytest(std::string_view line);
  void parse_unittest(std::string_view line);

  std::vector<Scope> scopes_{1};
  Summary last_ = Summary::kNone;
  int open_run_count_ = 0;  ///< Catch2 and doctest runs that have printed no summary yet.
  bool has_open_boost_error_ = false;  ///< Only a later summary can say that it was expected.

  struct {
    bool in_case = false;
    bool in_environment = false;
    bool environment_skipped = false;
    bool ran_tests = false;
    /// What the current scope had before a run of 0 tests, which may turn out to be all disabled.
    std::optional<Summary> before_empty_run;
  } googletest_;
  std::optional<std::size_t> unittest_count_;
};

/// Returns `line` without its ANSI control sequences.
std::string strip_ansi_escapes(std::string_view line);

}  // namespace cukiln::test
