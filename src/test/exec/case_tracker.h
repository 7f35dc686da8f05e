// Follows which case a test program is running.
#pragma once
#include "test/frameworks/framework.h"

namespace cukiln::test {

/// Filters a framework's events so that starts and results alternate. That drops the events of a
/// test program that a case runs, and the results that a summary repeats.
class CaseTracker {
 public:
  CaseTracker(const Framework& framework, const RequestedCases& requested)
      : parser_(framework.create_parser(requested)) {}

  CaseEvents parse_line(std::string_view line);
  /// Returns the name of the case that has started and has no result.
  [[nodiscard]] const std::optional<std::string>& get_running_case() const { return running_case_; }

 private:
  std::unique_ptr<OutputParser> parser_;
  std::optional<std::string> running_case_;
};

}  // namespace cukiln::test
