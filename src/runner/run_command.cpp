// Running a `run` command. Its cases come from pytest or unittest as they run, else from the JUnit
// report that it writes; with neither, it is one test that its exit status decides.
#include <algorithm>

#include "runner/discovery.h"
#include "runner/junit_reader.h"
#include "runner/python_cases.h"
#include "runner/work.h"
#include "test/discovery/unselected_tests.h"

namespace cukiln::runner {
namespace {

using enum CaseStatus;

constexpr std::size_t kMaxMessageSize = 300;

/// "test_sum" of "tests/test_math.py::Suite::test_sum" or "test_math.Suite.test_sum".
std::string_view short_name(std::string_view name) {
  const std::string_view before_parameters = name.substr(0, name.find('['));
  return name.substr(before_parameters.find_last_of(":.") + 1);
}

class CommandRun {
 public:
  CommandRun(const Turn& turn, const History& times)
      : turn_(turn),
        session_(turn.session),
        times_(times),
        filter_(session_.config),
        selections_(session_),
        masker_(session_.secrets) {
    if (session_.job.test.dump().contains("{junit}")) junit_ = session_.placeholders.at("junit");
  }

  Step run() && {
    while (run_round()) {
    }
    // Those that were to be tried again, in a round that did not get to them.
    for (const auto& [name, failure] : std::exchange(retrying_, {})) settle(failure);
    const bool spotless = std::ranges::none_of(outcome_.cases, [](const CaseResult& result) {
      return result.status == kFailed || result.flaky || !result.forgiven.empty();
    });
    outcome_.clean =
        spotless && std::ranges::contains(outcome_.cases, kPassed, &CaseResult::status);
    if (session_.options.shard.count > 1)
      outcome_.split = sha256(join(Strings(std::from_range, splits_), "")).substr(0, 8);
    return {.settled = {std::move(outcome_)},
            .gpu_usage = gpu_usage_,
            .unselected_cases = Strings(std::from_range, unselected_)};
  }

 private:
  /// Also records a case that no job selects.
  bool is_wanted(const std::string& name) {
    const std::initializer_list<std::string_view> names = {name, short_name(name),
                                                           turn_.first().name};
    if (filter_.accepts_names(names)) return is_requested(session_, names);
    if (!selections_.is_selected(names, std::nullopt)) unselected_.insert(name);
    return false;
  }

  [[nodiscard]] bool may_lose_context(const std::string& name) const {
    return allows_cuda_errors(session_, {name, short_name(name), turn_.first().name});
  }

  /// Takes a result from Python or a JUnit report. Its texts are masked before they are truncated.
  void take_reported(CaseResult result, std::optional<int> cuda_error) {
    result.message = masker_.mask_text(result.message).substr(0, kMaxMessageSize);
    Excerpt output;
    output.add(masker_.mask_text(result.output));
    result.output = output.text();
    const bool allows_loss = may_lose_context(result.name);
    has_case_that_may_lose_context_ |= allows_loss;
    const test::TestOutcome outcome = test::classify_outcome(
        {.allows_cuda_errors = allows_loss},
        {.case_result = to_summary(result.status), .cuda_error = cuda_error});
    if (outcome.status != result.status) result.message = outcome.message;
    result.status = outcome.status;
    take(std::move(result));
  }

  Strings choose(const Strings& names) {
    Strings matching;
    std::vector<double> seconds;
    for (const std::string& name : names) {
      if (!is_wanted(name)) continue;
      matching.push_back(name);
      seconds.push_back(times_.seconds(name).value_or(times_.typical_seconds()));
    }
    const Shard& shard = session_.options.shard;
    const auto shard_of = balance(seconds, shard.count);
    Strings wanted;
    Hasher split;
    for (std::size_t i = 0; i < matching.size(); ++i) {
      const std::string& name = matching[i];
      split.field(name).field(std::to_string(shard_of[i]));
      if (shard_of[i] + 1 == shard.index &&
          (!done_before_.contains(name) || suspects_.contains(name)))
        wanted.push_back(name);
    }
    if (round_ == 1) splits_.insert(split.digest());
    if (session_.config.isolate && wanted.size() > 1) {
      held_back_ = true;
      wanted.resize(1);
    }
    return wanted;
  }

  void settle(const CaseResult& result) {
    done_.insert(result.name);
    if (result.status == kFailed) failed_.insert(result.name);
    outcome_.cases.push_back(result);
    turn_.announce(result);
  }

  /// Takes one attempt's result of a case. A failure stands, even one that a later round did not
  /// ask for.
  void take(CaseResult result) {
    if (done_before_.contains(result.name) &&
        (result.status != kFailed || failed_.contains(result.name)))
      return;
    progressed_ = true;
    if (failed_in_round_.contains(result.name) && retrying_.contains(result.name)) return;
    const auto earlier = retrying_.extract(result.name);
    result.attempts = earlier ? earlier.mapped().attempts + 1 : 1;
    if (result.status == kFailed) failed_in_round_.insert(result.name);
    if (result.status == kFailed && result.attempts <= session_.config.retries &&
        !done_before_.contains(result.name) && (result.findings.empty() || !session_.sanitizes())) {
      retrying_.emplace(result.name, result);
    } else if (earlier && result.status == kSkipped) {
      settle(earlier.mapped());
    } else {
      result.flaky |= earlier && result.status == kPassed;
      if (earlier && result.flaky) result.output = earlier.mapped().output;
      settle(result);
    }
  }

  /// Runs the command once. True if it must run again.
  bool run_round() {
    ++round_;
    done_before_ = done_;
    failed_in_round_.clear();
    progressed_ = held_back_ = false;
    const std::size_t first_new = outcome_.cases.size();
    const Test& test = turn_.first();
    Deadline deadline(session_.timeout_of(test));
    std::set<std::string> reported;
    PythonCases python(session_.scratch, junit_,
                       {.choose = [&](const Strings& names) { return choose(names); },
                        .started =
                            [&](const std::string& name) {
                              deadline.reset(deadline.seconds());
                              turn_.started(name);
                            },
                        .ended =
                            [&](CaseResult result, std::optional<int> cuda_error) {
                              reported.insert(result.name);
                              take_reported(std::move(result), cuda_error);
                            }});
    platform::Environment env = turn_.env();
    python.install(env);
    if (!junit_.empty()) fs::remove(junit_);
    Transcript output(test.properties, session_.secrets);
    turn_.started(test.name);
    const Ending ending =
        launch(session_, {.test = test,
                          .argv = test.argv,
                          .env = env,
                          .deadline = deadline,
                          .on_line = [&](std::string_view line) { output.add(line); },
                          .on_tick = [&] { python.poll(); }});
    python.poll();
    outcome_.worked |= ending.activity.worked;
    gpu_usage_.add_process(ending, test);
    outcome_.kernels.append_range(ending.kernels);

    CaseResult whole{.name = test.name, .seconds = ending.seconds, .output = output.text()};
    const bool crashed_in_case = !python.running.empty();
    for (const std::string& name : python.running) {
      take({.name = name, .message = ending.text(), .output = whole.output});
    }
    const auto missing = std::ranges::count_if(
        python.chosen, [&](const std::string& name) { return !reported.contains(name); });
    const bool resumes = crashed_in_case || python.lost;
    std::optional<std::string> report_error;
    if (!crashed_in_case) report_error = read_report(python.followed);
    if (!report_error && failed_in_round_.empty() && !crashed_in_case)
      report_error = find_session_error(python, ending, python.lost ? 0 : missing);
    classify_command(ending, output, python, std::move(report_error), whole);
    for (CaseResult& result : std::span(outcome_.cases).subspan(first_new))
      result.forgiven = whole.forgiven;

    const bool is_single = !python.followed && junit_.empty();
    apply_findings(session_, ending, "", whole);
    if (whole.status != kFailed) whole.output.clear();
    if (is_single && !is_wanted(test.name) && whole.status != kFailed) return false;
    if (is_single || whole.status == kFailed || retrying_.contains(test.name)) take(whole);
    suspects_ = retrying_.contains(test.name) ? python.chosen : std::set<std::string>{};
    const bool more =
        !retrying_.empty() || held_back_ || (resumes && missing > std::ssize(python.running));
    return more && progressed_;
  }

  /// Returns why a round in which no case failed is not a success.
  [[nodiscard]] std::optional<std::string> find_session_error(const PythonCases& python,
                                                              const Ending& ending,
                                                              std::size_t missing) const {
    if (python.open_sessions > 0) return "ended before its test session did";
    // unittest reports a class that its set-up skips, and none of its cases.
    const bool set_up_skipped = std::ranges::any_of(outcome_.cases, [](const CaseResult& result) {
      return result.status == kSkipped && result.name.starts_with("setUp");
    });
    if (missing > 0 && !set_up_skipped)
      return fmt("left {} without a result", count_of(missing, "case"));
    if (python.bad_status && ending.status == 0)
      return "exited with 0, though its test session did not";
    return std::nullopt;
  }

  /// Takes the cases of the JUnit report, unless they are known already. Returns what is wrong with
  /// it.
  std::optional<std::string> read_report(bool cases_known) {
    if (junit_.empty()) return std::nullopt;
    auto text = read_if_present(junit_);
    if (!text) return "wrote no JUnit report to {junit}";
    try {
      for (CaseResult& result : read_junit(std::move(*text))) {
        const bool failed = result.status == kFailed;
        if (cases_known && failed && failed_in_round_.empty())
          return "its JUnit report has a failure";
        if (!cases_known && (failed || is_wanted(result.name)))
          take_reported(std::move(result), std::nullopt);
      }
    } catch (const Error& error) {
      return error.what();
    }
    return std::nullopt;
  }

  /// Classifies the command's process, for what its cases do not account for.
  void classify_command(const Ending& ending, const Transcript& output, const PythonCases& python,
                        std::optional<std::string> report_error, CaseResult& result) const {
    test::Evidence evidence = collect_evidence(session_, ending, output, result.output);
    const bool has_report = python.followed || !junit_.empty();
    // Python's cases are known exactly, and its summary also counts those that cukiln deselected.
    if (python.followed) evidence.summary = output.summaries().get_combined_native();
    if (has_report && !report_error) evidence.process.description += " after its report";
    evidence.report_error = std::move(report_error);
    evidence.has_complete_report = has_report && !python.bad_status;
    evidence.has_other_failure = !failed_in_round_.empty();
    // A shell passes a crash on as 128 plus the signal.
    evidence.process.crashed |= ending.status > 128 && ending.status < 160;
    // A failed case explains how the process ended, unless that was a crash after the last case.
    const bool crashed_late = python.followed && python.running.empty() &&
                              evidence.process.crashed && !evidence.process.allowed_exit_reason;
    if (evidence.has_other_failure && !crashed_late)
      evidence.process = {.status = ending.status, .description = ending.text()};
    if (ending.activity.lost_context_errors.size() <= python.attributed_loss_count)
      evidence.cuda_error.reset();
    test::Expectations expectations = get_expectations(turn_.first());
    // A JUnit report does not say in which case a context was lost.
    expectations.allows_cuda_errors |= !python.followed && has_case_that_may_lose_context_;
    classify_case(expectations, evidence, result);
  }

  const Turn& turn_;
  const Session& session_;
  const History& times_;
  TestFilter filter_;
  test::JobSelections selections_;
  test::SecretMasker masker_;
  fs::path junit_;
  std::set<Digest> splits_;  ///< Each once, though every worker of pytest-xdist asks.
  Settled outcome_{.announced = true};
  GpuUsage gpu_usage_;
  bool has_case_that_may_lose_context_ = false;
  std::set<std::string> unselected_;
  std::set<std::string> done_;
  std::set<std::string> failed_;  ///< Those of them that did.
  std::map<std::string, CaseResult> retrying_;
  /// The cases of a round that failed as a whole. Its retry would prove nothing without them.
  std::set<std::string> suspects_;

  // Of the current round.
  int round_ = 0;
  std::set<std::string> done_before_;
  std::set<std::string> failed_in_round_;
  bool progressed_ = false;
  bool held_back_ = false;
};

}  // namespace

Step run_command(const Turn& turn, const History& times) { return CommandRun(turn, times).run(); }

}  // namespace cukiln::runner
