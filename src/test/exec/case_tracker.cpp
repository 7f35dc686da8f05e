#include "test/exec/case_tracker.h"

#include "test/exec/summary_parser.h"

namespace cukiln::test {

CaseEvents CaseTracker::parse_line(std::string_view line) {
  CaseEvents accepted;
  for (CaseEvent& event : line.contains('\033') ? parser_->parse_line(strip_ansi_escapes(line))
                                                : parser_->parse_line(line)) {
    if (event.status ? running_case_ != event.name : running_case_.has_value()) continue;
    running_case_ = event.status ? std::nullopt : std::optional(event.name);
    accepted.push_back(std::move(event));
  }
  return accepted;
}

}  // namespace cukiln::test
