// Results as a user reads them, on stderr.
#pragma once
#include <span>
#include <string>

#include "runner/results.h"
#include "runner/test_job.h"

namespace cukiln::report {

/// Shows one job's tests as they end, a failure with its output, and a live line on a terminal.
class TestProgress : public runner::Listener {
 public:
  void job_started(const runner::JobResult& job, std::size_t test_count) override;
  void progressed(std::size_t finished, const Strings& running) override;
  void case_finished(const runner::CaseResult& result) override;

 private:
  std::size_t test_count_ = 0;
};

/// Why a test failed or was skipped, and whether it was flaky, order-dependent or forgiven.
std::string remarks_on(const runner::CaseResult& result);
/// Whether it is one of the last three, or a pass with a remark.
bool deserves_a_look(const runner::CaseResult& result);
/// "12 tests: 10 passed (1 flaky), 1 failed, 1 skipped".
std::string tally(const runner::JobResult& result);
/// The closing lines of a job of any kind: status, time, reason, output, notes and hint.
void print_job(const runner::JobResult& result);
/// Repeats each job and test that did not pass, with the command that reproduces a failed test.
void print_failures(std::span<const runner::JobResult> results);

}  // namespace cukiln::report
