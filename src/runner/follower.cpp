#include "runner/follower.h"

#include <algorithm>

namespace cukiln::runner {

Follower::Follower(const Turn& turn)
    : outside(turn.first().properties, turn.session.secrets),
      deadline(turn.session.timeout_of(turn.first())),
      turn_(turn),
      tracker_(*turn.first().framework, turn.get_requested_cases()) {
  for (const std::size_t index : turn.work.tests)
    waiting_.emplace(turn.tests[index].case_name, index);
}

void Follower::read(std::string_view line) {
  const test::CaseEvents events = tracker_.parse_line(line);
  // The line that starts a case, and the line with its result, are part of its output.
  const bool ends_with_result = !events.empty() && events.back().status;
  for (const test::CaseEvent& event :
       std::span(events).first(events.size() - (ends_with_result ? 1 : 0)))
    handle_event(event);
  const auto format_line = turn_.first().framework->format_line;
  (running_ ? running_->output : outside).add(format_line != nullptr ? format_line(line) : line);
  if (ends_with_result) handle_event(events.back());
}

void Follower::handle_event(const test::CaseEvent& event) {
  if (event.status && running_) {
    end_case(*event.status);
  } else if (event.status == CaseStatus::kFailed) {
    (turn_.is_other_test(event.name) ? has_other_failure : has_unowned_failure) = true;
  } else if (const auto next = waiting_.lower_bound(event.name);
             !event.status && next != waiting_.end() && next->first == event.name) {
    const std::string& name = turn_.tests[next->second].name;
    begun.push_back({.test = next->second, .result = {.name = name}});
    running_ = Running{.output = Transcript(turn_.first().properties, turn_.session.secrets)};
    turn_.started(name);
    waiting_.erase(next);
  }
}

void Follower::end_case(CaseStatus status) {
  begun.back().ended = true;
  CaseResult& result = begun.back().result;
  result.seconds = seconds_since(running_->start);
  result.output = running_->output.text();
  // The process's exit status is classified separately, when it ends.
  classify_case({}, {.matches = running_->output.matches(), .case_result = to_summary(status)},
                result);
  if (result.status != CaseStatus::kFailed) result.output.clear();
  running_.reset();
  // CTest's TIMEOUT on a whole program is for all its cases together.
  const Test& test = turn_.first();
  if (!test.born_together || !test.properties.timeout) deadline.reset(deadline.seconds());
}

void Follower::finish(const Ending& ending) {
  if (!running_) return;
  CaseResult& result = begun.back().result;
  result.seconds = seconds_since(running_->start);
  result.message = ending.text();
  result.output = running_->output.text();
}

std::vector<std::size_t> Follower::unseen() const {
  std::vector<std::size_t> left;
  left.reserve(waiting_.size());
  for (const auto& [name, index] : waiting_) left.push_back(index);
  std::ranges::sort(left);
  return left;
}

}  // namespace cukiln::runner
