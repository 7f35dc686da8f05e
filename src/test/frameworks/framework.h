// How to list, select and follow the cases of a compiled test program.
#pragma once
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runner/results.h"

namespace cukiln::test {

struct ListedCase {
  std::string name;
  bool disabled = false;
  std::size_t expected_failure_count = 0;
};

/// The cases that a process was asked to run, each with the number of assertions that may fail in
/// it (Boost.Test's `expected_failures`).
using RequestedCases = std::map<std::string, std::size_t>;

struct CaseEvent {
  std::string name;
  std::optional<runner::CaseStatus> status;  ///< The case's result; nullopt when it starts.
};
using CaseEvents = std::vector<CaseEvent>;

/// Parses the output of one process.
class OutputParser {
 public:
  virtual ~OutputParser() = default;
  /// `line` has its LF, if it is complete, and no ANSI escapes.
  virtual CaseEvents parse_line(std::string_view line) = 0;
};

/// Implements Framework::create_parser for a `Parser` that may be constructed from the cases.
template <class Parser>
std::unique_ptr<OutputParser> create_parser(const RequestedCases& requested) {
  if constexpr (std::is_constructible_v<Parser, const RequestedCases&>) {
    return std::make_unique<Parser>(requested);
  } else {
    return std::make_unique<Parser>();
  }
}

/// Runs the test program with additional arguments, and returns its output. Throws if it fails.
using ListingRunner = std::function<std::string(const Strings& arguments)>;

struct Framework {
  /// Throws Error if the listing is ambiguous or has a case that cannot be selected.
  std::vector<ListedCase> (*list_cases)(const ListingRunner& run_program);
  /// Returns the arguments that run the cases in `names`, or all cases if it is empty. Where the
  /// framework's filter cannot express a name, they also select cases with similar names.
  Strings (*select_cases)(const Strings& names);
  std::unique_ptr<OutputParser> (*create_parser)(const RequestedCases& requested);
  /// Returns the case that `argument` selects, if that is how the framework's CMake module
  /// registers a single case. Null if it has no such module.
  std::optional<std::string> (*parse_case_argument)(std::string_view argument) = nullptr;
  /// Converts a line of a batch's output for display. Null if batches use the default format.
  std::string (*format_line)(std::string_view line) = nullptr;
  std::optional<std::uint32_t> all_skipped_status;  ///< The exit status if every case is skipped.
};

extern const Framework kGoogleTest;
extern const Framework kCatch2;
extern const Framework kCatch2v2;
extern const Framework kDoctest;
extern const Framework kBoostTest;
extern const Framework kLibtest;

/// Returns the framework that `program` is linked with, or null for any other file.
const Framework* detect_framework(const fs::path& program);
/// Returns the message of the GTEST_SKIP in `output`, or an empty string.
std::string find_skip_reason(std::string_view output);

}  // namespace cukiln::test
