// Running many cases in one process, so that CUDA starts once. A pass is believed only if the
// process as a whole bears it out; whatever is in doubt runs again in smaller company.
#include <algorithm>

#include "runner/follower.h"

namespace cukiln::runner {
namespace {

using enum CaseStatus;
using Indices = std::vector<std::size_t>;

class Triage {
 public:
  Triage(const Turn& turn, const Follower& follower, const Ending& ending)
      : turn_(turn), follower_(follower), ending_(ending) {}

  Step decide() && {
    step_.gpu_usage.add_process(ending_, turn_.first());
    if (turn_.work.passed_alone) {
      decide_replay();
      if (has_gpu_fault()) record_suspicion();
    } else if (ending_.activity.needs_streams && !turn_.work.all_queues) {
      queue(turn_.work.tests).all_queues = true;
    } else if (was_crowded()) {
      queue(turn_.work.tests).whole_gpu = true;
    } else if (has_gpu_fault()) {
      bisect();
    } else if (follower_.begun.empty() || follower_.has_other_failure) {
      for (const std::size_t test : turn_.work.tests) queue({test});
    } else {
      decide_by_case();
    }
    return std::move(step_);
  }

 private:
  [[nodiscard]] bool ended_well() const {
    return ending_.status == 0 && ending_.trouble.empty() && ending_.findings.empty();
  }

  /// Kernel faults are asynchronous, so the case in which one surfaces may not be its cause.
  [[nodiscard]] bool has_gpu_fault() const {
    return !ending_.findings.empty() || !ending_.activity.lost_context_errors.empty();
  }

  Work& queue(Indices tests) {
    return step_.again.emplace_back(Work{.tests = std::move(tests),
                                         .whole_gpu = turn_.work.whole_gpu,
                                         .all_queues = turn_.work.all_queues});
  }

  /// Also notes which cases were.
  bool was_crowded() {
    for (const Begun& begun : follower_.begun) {
      if (turn_.was_crowded(ending_, begun.result)) step_.crowded.push_back(begun.test);
      if (begun.result.status == kFailed) break;
    }
    return !step_.crowded.empty() ||
           (!ended_well() && turn_.was_crowded(ending_, classify_process()));
  }

  [[nodiscard]] Settled settled(const Begun& begun) const {
    return {.test = begun.test,
            .cases = {begun.result},
            .worked = ending_.activity.worked,
            .trait = Trait{.seconds = begun.result.seconds,
                           .memory = ending_.activity.memory,
                           .needs_streams = turn_.work.all_queues,
                           .gauges = ending_.activity.gauged}};
  }

  /// Classifies the exit status and the output between the cases, as a result of its own.
  [[nodiscard]] CaseResult classify_process() const {
    CaseResult result{
        .name = turn_.first().born_together
                    ? turn_.first().parent
                    : fmt("{} and {} more", turn_.first().name, turn_.work.tests.size() - 1),
        .seconds = ending_.seconds,
        .output = follower_.outside.text()};
    test::Evidence evidence =
        collect_evidence(turn_.session, ending_, follower_.outside, result.output);
    evidence.matches.skip = false;  // The summary repeats the skips of the cases.
    evidence.has_complete_report = follower_.unseen().empty();
    if (follower_.has_unowned_failure) evidence.summary = test::Summary::kFailed;
    classify_case({}, evidence, result);
    if (result.status == kFailed) result.message += " outside any case";
    apply_findings(turn_.session, ending_, "", result);
    return result;
  }

  /// The last case failed after the others once, and passed alone. Unless it fails here again, that
  /// was chance, and running it alone must not count as a retry that nobody asked for.
  void decide_replay() {
    Work work = turn_.work;
    Settled outcome = *std::exchange(work.passed_alone, std::nullopt);
    work.tests = {outcome.test};
    const auto last = std::ranges::find(follower_.begun, outcome.test, &Begun::test);
    if (last == follower_.begun.end() || last->result.status != kFailed) {
      CaseResult failure = *std::exchange(work.batch_failure, std::nullopt);
      if (turn_.session.config.retries > 0) {
        work.last_failure = failure;
        ++work.attempt;
      } else {
        failure.message += ", though not when tried again";
        outcome.cases = {failure};
      }
    }
    conclude(turn_.session, turn_.tests[work.tests[0]], work, outcome, step_);
  }

  void bisect() {
    const Indices& tests = turn_.work.tests;
    const auto middle = tests.begin() + std::ssize(tests) / 2;
    queue({tests.begin(), middle});
    queue({middle, tests.end()});
    record_suspicion();
  }

  void record_suspicion() {
    step_.suspicion = Suspicion{
        .tests = turn_.work.tests, .evidence = classify_process(), .is_gpu_fault = has_gpu_fault()};
  }

  void decide_by_case() {
    std::vector<Settled> believed;
    std::vector<const Begun*> failures;
    Indices rest;
    for (const Begun& begun : follower_.begun) {
      const CaseResult& result = begun.result;
      // GoogleTest is told to skip all that follows a failure, which may have spoiled the process.
      if (!failures.empty() && result.status == kSkipped) {
        rest.push_back(begun.test);
      } else if (result.status == kFailed) {
        failures.push_back(&begun);
      } else {
        believed.push_back(settled(begun));
      }
    }
    const bool cut_short = !failures.empty() || !ended_well();
    const Indices unseen = follower_.unseen();

    if (failures.empty() && !accept_ending(believed)) return bisect();
    if (cut_short) {
      rest.append_range(unseen);
      if (!rest.empty()) queue(rest);
    } else {
      for (const std::size_t test : unseen) queue({test});
    }
    for (const Begun* begun : failures) blame(*begun, std::exchange(believed, {}));
    step_.settled.append_range(believed);
  }

  /// No case failed. False if the process did, and smaller batches must show why.
  bool accept_ending(std::vector<Settled>& believed) {
    const CaseResult process = classify_process();
    if (process.status != kFailed) {
      for (Settled& each : believed) {
        each.clean = process.forgiven.empty() && each.cases[0].status == kPassed;
        each.cases[0].forgiven = process.forgiven;
      }
      return true;
    }
    // Catch2 has an exit code for a run in which every case was skipped.
    const auto skipped = [](const Settled& each) { return each.cases[0].status == kSkipped; };
    const bool by_skip_code = std::cmp_equal(ending_.status, turn_.first().properties.skip_code) ||
                              (ending_.status == turn_.first().framework->all_skipped_status &&
                               std::ranges::all_of(believed, skipped));
    if (!turn_.first().born_together || by_skip_code) return false;
    believed.back().cases.push_back(process);
    return true;
  }

  void blame(const Begun& begun, std::vector<Settled> witnesses) {
    Work work{.tests = {begun.test},
              .whole_gpu = turn_.work.whole_gpu,
              .all_queues = turn_.work.all_queues,
              .witnesses = std::move(witnesses)};
    const bool is_plain_failure = begun.ended || ending_.timed_out || ending_.crashed();
    if (&begun == &follower_.begun.front() && is_plain_failure) {
      // Nothing ran before it, so running it alone would be a retry.
      conclude(turn_.session, turn_.tests[begun.test], work, settled(begun), step_);
      return;
    }
    if (!std::cmp_equal(ending_.status, turn_.first().properties.skip_code) || begun.ended)
      work.batch_failure = begun.result;
    for (const Begun& earlier : follower_.begun) {
      if (&earlier == &begun) break;
      work.predecessors.push_back(earlier.test);
    }
    step_.again.push_back(std::move(work));
  }

  const Turn& turn_;
  const Follower& follower_;
  const Ending& ending_;
  Step step_;
};

}  // namespace

Step run_batch(const Turn& turn) {
  const Test& first = turn.first();
  // With no selection, the program also runs the cases that its listing did not show.
  const bool whole = is_whole_program(turn.tests, turn.work);
  Strings argv = whole ? first.whole_argv : first.program;
  Strings names;
  if (!whole) {
    for (const std::size_t index : turn.work.tests) names.push_back(turn.tests[index].case_name);
  }
  argv.append_range(first.framework->select_cases(names));
  platform::Environment env = turn.env();
  if (first.framework == &test::kGoogleTest) {
    env["GTEST_FAIL_FAST"] = "1";
    env["GTEST_COLOR"] = "no";
  }
  Follower follower(turn);
  Ending ending;
  if (!obstacle(first)) {
    ending = launch(turn.session, {.test = first,
                                   .argv = argv,
                                   .env = env,
                                   .deadline = follower.deadline,
                                   .one_queue = turn.one_queue,
                                   .on_line = [&](std::string_view line) { follower.read(line); },
                                   .on_tick = [&] { turn.allow_for_sharing(follower.deadline); }});
  }
  follower.finish(ending);
  return Triage(turn, follower, ending).decide();
}

}  // namespace cukiln::runner
