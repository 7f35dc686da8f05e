// Rust's test harness.
#include <set>
#include <utility>

#include "test/frameworks/framework.h"
#include "test/frameworks/text_fields.h"

namespace cukiln::test {
namespace {

using enum runner::CaseStatus;

Strings parse_listing(const std::string& listing) {
  Strings names;
  for (const std::string_view line : lines(listing)) {
    if (line.ends_with(": test") || line.ends_with(": benchmark"))
      names.emplace_back(line.substr(0, line.rfind(": ")));
  }
  return names;
}

std::vector<ListedCase> list_cases(const ListingRunner& run_program) {
  const std::set<std::string> ignored(
      std::from_range, parse_listing(run_program({"--list", "--format", "terse", "--ignored"})));
  std::vector<ListedCase> cases;
  for (const std::string& name : parse_listing(run_program({"--list", "--format", "terse"})))
    cases.push_back({.name = name, .disabled = ignored.contains(name)});
  return cases;
}

Strings select_cases(const Strings& names) {
  Strings arguments{"--exact", "--test-threads=1", "--nocapture"};
  arguments.append_range(names);
  return arguments;
}

/// A case prints "test NAME ... ", then its own output, then its result. That output may look like
/// a result, so a result is final only when the next case or the summary starts.
class LibtestParser : public OutputParser {
 public:
  explicit LibtestParser(RequestedCases requested) : pending_(std::move(requested)) {}

  CaseEvents parse_line(std::string_view line) override {
    CaseEvents events;
    std::string next_name;
    if (line.starts_with("test ") && line.contains(" ... ") && (name_.empty() || status_)) {
      next_name =
          trim(get_prefix_before(get_prefix_before(line.substr(5), " ... "), " - should panic"));
    }
    const bool starts_case = pending_.erase(next_name) > 0;
    if (status_ && (starts_case || line == "failures:\n" || line.starts_with("test result: ")))
      events.push_back({std::exchange(name_, ""), std::exchange(status_, std::nullopt)});
    if (starts_case) events.push_back({name_ = next_name});
    if (name_.empty()) return events;
    if (line.ends_with("ok\n")) status_ = kPassed;
    if (line.ends_with("FAILED\n")) status_ = kFailed;
    return events;
  }

 private:
  RequestedCases pending_;
  std::string name_;  ///< Of the running case; empty between cases.
  std::optional<runner::CaseStatus> status_;
};

}  // namespace

const Framework kLibtest{.list_cases = list_cases,
                         .select_cases = select_cases,
                         .create_parser = create_parser<LibtestParser>};

}  // namespace cukiln::test
