// Running one test in a process of its own.
#include "runner/work.h"
#include "test/exec/case_tracker.h"

namespace cukiln::runner {
namespace {

using enum CaseStatus;
using test::Summary;

/// Collects what a framework reports about one case. The process may run other cases too, since a
/// framework's filter cannot express every name.
class CaseReport {
 public:
  explicit CaseReport(const Turn& turn)
      : turn_(turn), tracker_(*turn.first().framework, turn.get_requested_cases()) {}

  void parse_line(std::string_view line) {
    for (const test::CaseEvent& event : tracker_.parse_line(line)) {
      if (!event.status) continue;
      if (event.name == turn_.first().case_name) {
        result_ = std::max(result_, to_summary(*event.status));  // Cases may share a name.
      } else if (event.status == kFailed) {
        (turn_.is_other_test(event.name) ? has_other_failure_ : has_unowned_failure_) = true;
      }
    }
  }

  /// `has_finished` says that the framework is known to have run to its end.
  void add_evidence(const test::SummaryParser& summaries, bool has_finished,
                    test::Evidence& evidence) const {
    const bool is_unfinished = tracker_.get_running_case() == turn_.first().case_name;
    // The summary stands for the case if the framework's output does not name it.
    Summary result = result_ != Summary::kNone ? result_ : summaries.get_last();
    if (!has_finished &&
        (result == Summary::kNone || (is_unfinished && result_ != Summary::kFailed)))
      result = Summary::kUnfinished;
    evidence.case_result = result;
    evidence.summary = has_unowned_failure_ ? Summary::kFailed : summaries.get_last();
    evidence.has_other_failure = has_other_failure_ && !has_unowned_failure_;
    evidence.has_complete_report =
        result == Summary::kPassed && !turn_.first().properties.judge_process();
  }

 private:
  const Turn& turn_;
  test::CaseTracker tracker_;
  Summary result_ = Summary::kNone;
  bool has_other_failure_ = false;
  bool has_unowned_failure_ = false;  ///< A case failed that is not a test of this job.
};

}  // namespace

Step run_alone(const Turn& turn) {
  const Session& session = turn.session;
  const Test& test = turn.first();
  const Properties& properties = test.properties;
  Transcript output(properties, session.secrets);
  std::optional<CaseReport> report;
  if (test.framework != nullptr) report.emplace(turn);
  Deadline deadline(session.timeout_of(test));
  bool triggered = properties.timeout_triggers.empty();
  const auto on_line = [&](std::string_view line) {
    output.add(line);
    if (!triggered && output.has(properties.timeout_triggers)) {
      triggered = true;
      deadline.reset(properties.timeout_after_match);
    }
    if (report) report->parse_line(line);
  };

  Ending ending{.trouble = obstacle(test).value_or("")};
  bool has_finished = false;
  if (ending.trouble.empty()) {
    platform::Environment env = turn.env();
    // GoogleTest removes this file at its end, even if the program has replaced its output.
    const fs::path unfinished = temporary_sibling(session.scratch / "unfinished");
    const bool is_googletest = test.framework == &test::kGoogleTest;
    if (is_googletest) write_file(env["TEST_PREMATURE_EXIT_FILE"] = unfinished, "");
    turn.started(test.name);
    ending = launch(session, {.test = test,
                              .argv = test.argv,
                              .env = env,
                              .deadline = deadline,
                              .one_queue = turn.one_queue,
                              .on_line = on_line,
                              .on_tick = [&] { turn.allow_for_sharing(deadline); }});
    has_finished = is_googletest && !fs::remove(unfinished);
  }

  CaseResult result{.name = test.name,
                    .seconds = ending.seconds,
                    .output = output.text(),
                    .kernels = ending.kernels};
  test::Evidence evidence = collect_evidence(session, ending, output, result.output);
  if (report) report->add_evidence(output.summaries(), has_finished, evidence);
  classify_case(get_expectations(test), evidence, result);
  apply_findings(session, ending, test.name, result);

  Step step;
  step.gpu_usage.add_process(ending, test);
  Work again = turn.work;
  again.all_queues |= ending.activity.needs_streams;
  if (!ending.activity.needs_streams && turn.was_crowded(ending, result)) {
    again.whole_gpu = true;
    step.crowded = again.tests;
  }
  if (again.all_queues != turn.work.all_queues || !step.crowded.empty()) {
    step.again.push_back(std::move(again));
    return step;
  }
  const Trait trait{.seconds = result.seconds,
                    .memory = ending.activity.memory,
                    .needs_streams = again.all_queues,
                    .gauges = ending.activity.gauged};
  const Settled outcome{.test = turn.work.tests.front(),
                        .cases = {result},
                        .worked = ending.activity.worked,
                        .trait = trait};
  if (again.batch_failure && result.status != kFailed) {
    again.tests.insert_range(again.tests.begin(), again.predecessors);
    again.passed_alone = outcome;
    step.again.push_back(std::move(again));
  } else {
    conclude(session, test, turn.work, outcome, step);
  }
  return step;
}

}  // namespace cukiln::runner
