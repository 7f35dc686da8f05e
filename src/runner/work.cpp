#include "runner/work.h"

#include <algorithm>

namespace cukiln::runner {

using enum CaseStatus;

std::optional<std::string> obstacle(const Test& test) {
  if (test.argv.empty()) return "its program was not built";
  if (!fs::is_directory(test.properties.dir)) {
    return fmt("its working directory {} is not in the bundle", test.properties.dir.string());
  }
  for (const std::string& file : test.properties.required_files) {
    if (!fs::exists(test.properties.dir / file))
      return fmt("it requires {}, which is missing", file);
  }
  return std::nullopt;
}

platform::Environment Turn::env() const {
  platform::Environment env = session.env_of(first());
  const auto sets_gpus = [](const std::string& entry) {
    return entry.starts_with("CUDA_VISIBLE_DEVICES=");
  };
  const bool picks_gpu =
      std::ranges::any_of(first().properties.environment, sets_gpus) ||
      std::ranges::any_of(first().properties.environment_modification, sets_gpus);
  for (const auto& [name, value] : claimed) {
    if (name != "CUDA_VISIBLE_DEVICES" || !picks_gpu) env[name] = value;
  }
  return env;
}

test::RequestedCases Turn::get_requested_cases() const {
  test::RequestedCases cases;
  for (const std::size_t index : work.tests)
    cases.emplace(tests[index].case_name, tests[index].expected_failure_count);
  return cases;
}

bool Turn::is_other_test(const std::string& case_name) const {
  return std::ranges::any_of(tests, [&](const Test& test) {
    return test.case_name == case_name && test.program == first().program &&
           !test.properties.disabled;
  });
}

void GpuUsage::add_process(const Ending& ending, const Test& test) {
  merge({.unobserved = ending.unobserved,
         .launched = ending.activity.launched,
         .launch_error = test.allows_cuda_errors ? std::nullopt : ending.activity.launch_error});
}

void GpuUsage::merge(const GpuUsage& other) {
  unobserved |= other.unobserved;
  launched |= other.launched;
  if (!launch_error) launch_error = other.launch_error;
}

test::Summary to_summary(CaseStatus status) {
  return status == kPassed    ? test::Summary::kPassed
         : status == kSkipped ? test::Summary::kSkipped
                              : test::Summary::kFailed;
}

test::Expectations get_expectations(const Test& test) {
  const Properties& properties = test.properties;
  test::Expectations expectations{.will_fail = properties.will_fail,
                                  .allows_cuda_errors = test.allows_cuda_errors};
  if (properties.skip_code >= 0) expectations.skip_return_code = properties.skip_code;
  if (test.framework != nullptr)
    expectations.framework_skip_status = test.framework->all_skipped_status;
  for (const Expression& expression : properties.pass)
    expectations.pass_expressions.push_back(expression.text);
  return expectations;
}

test::Evidence collect_evidence(const Session& session, const Ending& ending,
                                const Transcript& output, std::string_view text) {
  test::Evidence evidence{.process = {.status = ending.status,
                                      .crashed = ending.crashed(),
                                      .aborted = !ending.trouble.empty(),
                                      .description = ending.text()},
                          .output = text,
                          .matches = output.matches(),
                          .summary = output.summaries().get_combined()};
  if (std::string reason = forgiveness(session, ending); !reason.empty())
    evidence.process.allowed_exit_reason = std::move(reason);
  if (!ending.activity.lost_context_errors.empty())
    evidence.cuda_error = ending.activity.lost_context_errors.front();
  return evidence;
}

void classify_case(const test::Expectations& expectations, const test::Evidence& evidence,
                   CaseResult& result) {
  test::TestOutcome outcome = test::classify_outcome(expectations, evidence);
  if (outcome.status == kSkipped && outcome.message.empty())
    outcome.message = test::find_skip_reason(result.output);
  result.status = outcome.status;
  result.message = std::move(outcome.message);
  result.forgiven = std::move(outcome.forgiven);
}

void Turn::allow_for_sharing(Deadline& deadline) const {
  if (first().properties.timeout) deadline.share(gpu_users());
}

bool Turn::was_crowded(const Ending& ending, const CaseResult& result) const {
  if (result.status == kPassed) return false;
  const bool ran_out =
      ending.activity.out_of_memory || lowercase(result.output).contains("out of memory");
  // It may size itself by what is free, or look there for leaks. That explains no finding or hang.
  const bool gauged = ending.activity.gauged && ending.findings.empty() && !ending.timed_out;
  return (ran_out || gauged) && shared_gpu();
}

void apply_findings(const Session& session, const Ending& ending, const std::string& baseline_name,
                    CaseResult& result) {
  result.findings = ending.findings;
  std::string message =
      fmt("{} found {}", session.job.mode, count_of(ending.findings.size(), "problem"));
  if (result.findings.empty() && result.status == kPassed) {
    result.findings =
        compare(session.baseline, baseline_name, ending.kernels, session.config.tolerance);
    message = "its kernels differ from the baseline";
  }
  if (result.findings.empty()) return;
  result.status = kFailed;
  result.message = message;
  result.forgiven.clear();
}

void conclude(const Session& session, const Test& test, Work work, Settled outcome, Step& step) {
  CaseResult& result = outcome.cases.front();
  result.attempts = work.attempt;
  // A sanitizer's finding stands, though the next run might not show it.
  const bool may_retry =
      work.attempt <= session.config.retries && (result.findings.empty() || !session.sanitizes());
  if (result.status == kFailed && may_retry) {
    ++work.attempt;
    work.last_failure = result;
    work.batch_failure.reset();
    step.again.push_back(std::move(work));
    return;
  }
  const auto& earlier = work.last_failure ? work.last_failure : work.batch_failure;
  if (earlier && result.status == kSkipped && work.last_failure) {
    result = *earlier;
  } else if (earlier && result.status != kFailed) {
    result.output = earlier->output;
    (work.last_failure ? result.flaky : result.order_dependent) = true;
    if (result.order_dependent && test.born_together) {
      result.status = kFailed;
      result.message = earlier->message;
    }
  } else if (result.status != kFailed) {
    result.output.clear();
  }
  outcome.clean = result.status == kPassed && !earlier && result.forgiven.empty();
  if (result.status == kFailed) {
    step.settled.append_range(work.witnesses);
  } else if (!work.witnesses.empty()) {
    Work& again = step.again.emplace_back();
    for (const Settled& witness : work.witnesses) again.tests.push_back(witness.test);
  }
  step.settled.push_back(std::move(outcome));
}

}  // namespace cukiln::runner
