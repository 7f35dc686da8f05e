// Which case each line of a batch's output belongs to, and how each case ended.
#pragma once
#include <deque>
#include <map>

#include "runner/work.h"
#include "test/exec/case_tracker.h"

namespace cukiln::runner {

/// A case that began in the process.
struct Begun {
  std::size_t test;
  bool ended = false;
  CaseResult result;
};

/// Follows a batch's output, and times each case by itself.
class Follower {
 public:
  explicit Follower(const Turn& turn);

  void read(std::string_view line);
  /// Fails the case in which the process ended, if there is one.
  void finish(const Ending& ending);
  /// Those that did not begin, in their first order.
  [[nodiscard]] std::vector<std::size_t> unseen() const;

  std::deque<Begun> begun;
  Transcript outside;  ///< What was printed between cases.
  Deadline deadline;
  /// A case outside the batch ran and failed, because the framework's filter also matched it.
  bool has_other_failure = false;    ///< That case is another test of the job.
  bool has_unowned_failure = false;  ///< It is not.

 private:
  struct Running {
    Transcript output;
    Clock::time_point start = Clock::now();
  };

  void handle_event(const test::CaseEvent& event);
  void end_case(CaseStatus status);

  const Turn& turn_;
  test::CaseTracker tracker_;
  std::multimap<std::string, std::size_t> waiting_;
  std::optional<Running> running_;  ///< The last of `begun`.
};

}  // namespace cukiln::runner
