// One turn of a worker: a process is run, and each test in it is settled or queued again.
#pragma once
#include <functional>
#include <optional>
#include <vector>

#include "runner/history.h"
#include "runner/launch.h"
#include "test/frameworks/framework.h"

namespace cukiln::runner {

/// A test's final result.
struct Settled {
  std::size_t test = 0;
  std::vector<CaseResult> cases;  ///< One, unless it is a command.
  bool clean = false;             ///< It passed beyond doubt, and so may be reused.
  bool worked = false;            ///< Its process gave the GPU work.
  bool announced = false;         ///< The listener has seen its cases.
  std::optional<Trait> trait;
  std::vector<KernelRecord> kernels;  ///< Of a command.
  std::string split;                  ///< Of a command's cases into shards.
};

struct Work {
  std::vector<std::size_t> tests;  ///< Several, if they share a process.
  bool whole_gpu = false;
  std::uint64_t memory = 0;  ///< Of the GPU: the most that one of them last used.
  bool all_queues = false;
  int attempt = 1;
  std::optional<CaseResult> batch_failure;  ///< How it failed after other cases.
  std::optional<CaseResult> last_failure;   ///< How its last attempt failed.
  std::vector<std::size_t> predecessors;    ///< The cases that ran before that failure.
  /// Set while they and it run once more, to tell a dependence on order from a failure by chance.
  std::optional<Settled> passed_alone;
  /// Passes from the batch in which it failed. If it turns out to pass, it may have hidden
  /// something else that went wrong in that process, and they are run again.
  std::vector<Settled> witnesses;
};

/// Something went wrong in a batch that no case owned up to. Its halves are run to find which.
struct Suspicion {
  std::vector<std::size_t> tests;
  CaseResult evidence;
  bool is_gpu_fault = false;  ///< A finding or a lost context, which fails even if no half has it.
};

/// What the observer recorded about several processes.
struct GpuUsage {
  bool unobserved = false;  ///< A process had a CUDA context without passing the observer.
  bool launched = false;
  std::optional<int> launch_error;  ///< The CUresult of a rejected kernel launch.

  void add_process(const Ending& ending, const Test& test);
  void merge(const GpuUsage& other);
  [[nodiscard]] bool was_every_launch_rejected() const {
    return launch_error && !launched && !unobserved;
  }
};

struct Step {
  std::vector<Settled> settled;
  std::vector<Work> again;
  std::optional<Suspicion> suspicion;
  std::vector<std::size_t> crowded;  ///< Tests that run again, since they had to share the GPU.
  GpuUsage gpu_usage;
  Strings unselected_cases;  ///< As in Outcome.
};

/// What a worker has for its turn.
struct Turn {
  const Session& session;
  const Tests& tests;
  const Work& work;
  platform::Environment claimed;  ///< Variables that name its GPU and resources.
  bool one_queue = false;
  std::function<bool()> shared_gpu;
  std::function<std::size_t()> gpu_users;  ///< How many tests are on its GPU now; at least 1.
  std::function<void(const std::string&)> started;  ///< Shows the name of the running case.
  std::function<void(const CaseResult&)> announce;  ///< Shows a result ahead of the turn's end.

  [[nodiscard]] const Test& first() const { return tests[work.tests.front()]; }
  [[nodiscard]] platform::Environment env() const;
  [[nodiscard]] test::RequestedCases get_requested_cases() const;
  /// Whether `case_name` is a case of the same program that the job runs as a different test.
  [[nodiscard]] bool is_other_test(const std::string& case_name) const;
  /// Call it often: a TIMEOUT was chosen for a test with the GPU to itself.
  void allow_for_sharing(Deadline& deadline) const;
  /// Whether other tests' use of the GPU's memory may be why `result` is no pass.
  [[nodiscard]] bool was_crowded(const Ending& ending, const CaseResult& result) const;
};

/// Whether these are all the cases of a program that is one test, so that its own command runs
/// them.
inline bool is_whole_program(const Tests& tests, const Work& work) {
  return work.tests.size() == tests[work.tests.front()].whole_count;
}

Step run_alone(const Turn& turn);
Step run_batch(const Turn& turn);
/// Runs a `run` command, as often as its cases need. `times` balances its shards.
Step run_command(const Turn& turn, const History& times);

test::Summary to_summary(CaseStatus status);
test::Expectations get_expectations(const Test& test);
/// Returns the evidence that any process leaves. `text` is `output.text()`, and must outlive it.
test::Evidence collect_evidence(const Session& session, const Ending& ending,
                                const Transcript& output, std::string_view text);
/// Stores the outcome in `result`, whose `output` must be set.
void classify_case(const test::Expectations& expectations, const test::Evidence& evidence,
                   CaseResult& result);

/// Why a test cannot even start.
std::optional<std::string> obstacle(const Test& test);
/// Settles a test that has had an attempt, or queues its retry.
void conclude(const Session& session, const Test& test, Work work, Settled outcome, Step& step);
/// Fails `result` for the sanitizer's findings, or for kernels that differ from the baseline.
void apply_findings(const Session& session, const Ending& ending, const std::string& baseline_name,
                    CaseResult& result);

}  // namespace cukiln::runner
