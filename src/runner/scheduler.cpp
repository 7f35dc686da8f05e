#include "runner/scheduler.h"

#include <algorithm>
#include <cmath>
#include <condition_variable>
#include <mutex>
#include <ranges>

#include "base/parallel.h"
#include "runner/discovery.h"
#include "runner/resources.h"
#include "runner/work_queue.h"

namespace cukiln::runner {
namespace {

using Indices = std::vector<std::size_t>;

// The driver makes contexts one at a time, so further processes only wait.
constexpr std::size_t kMostJobsPerGpu = 16;
// A process is worth starting for this much work. Of cases that have never run, sixteen make one.
constexpr double kSecondsPerProcess = 0.5;
constexpr double kUnknownSeconds = kSecondsPerProcess / 16;
// In characters. Windows allows 32,767 in a command, and Linux 131,072 in one argument.
constexpr std::size_t kLongestSelection = kWindows ? 24'000 : 100'000;

std::size_t job_count(const Session& session) {
  if (session.options.jobs > 0) return session.options.jobs;
  if (session.config.jobs > 0) return session.config.jobs;
  const std::size_t gpus = session.gpus.devices.size();
  return gpus == 0 ? platform::core_count()
                   : std::clamp(platform::core_count(), gpus, gpus * kMostJobsPerGpu);
}

class Scheduler {
 public:
  Scheduler(const Schedule& schedule, Listener& listener)
      : schedule_(schedule),
        session_(schedule.session),
        tests_(schedule.tests),
        listener_(listener),
        masker_(session_.secrets),
        jobs_(job_count(session_)),
        resources_(jobs_, session_.gpus.devices,
                   session_.env.contains("CUDA_VISIBLE_DEVICES")
                       ? std::optional(session_.env.at("CUDA_VISIBLE_DEVICES"))
                       : std::nullopt,
                   tests_),
        queue_(tests_),
        settled_(tests_.size()) {}

  Outcome run() && {
    for (const Settled& reused : schedule_.reused) settle(reused);
    fill_queue();
    parallel_for(jobs_, jobs_, [&](std::size_t worker) { work(worker); });
    listener_.progressed(finished_, {});
    for (auto& each : settled_) outcome_.settled.push_back(std::move(*each));
    explain_suspicions();
    return std::move(outcome_);
  }

 private:
  [[nodiscard]] double seconds_of(const Indices& tests) const {
    double total = 0;
    for (const std::size_t i : tests) {
      const auto known = schedule_.history.seconds(tests_[i].name);
      total += known ? *known : schedule_.times.seconds(tests_[i]).value_or(kUnknownSeconds);
    }
    return total;
  }

  void fill_queue() {
    std::vector<Indices> groups;
    std::map<std::string, std::size_t> group_of;
    for (std::size_t i = 0; i < tests_.size(); ++i) {
      const Test& test = tests_[i];
      if (settled_[i]) continue;
      if (test.properties.disabled) {
        refuse({i}, CaseStatus::kSkipped,
               test.framework == &test::kLibtest ? "ignored" : "disabled");
        continue;
      }
      const std::size_t group = test.batch.empty()
                                    ? groups.size()
                                    : group_of.emplace(test.batch, groups.size()).first->second;
      if (group == groups.size()) groups.emplace_back();
      groups[group].push_back(i);
    }
    double total = 0;
    for (const Indices& group : groups) total += seconds_of(group);
    std::vector<std::pair<double, Indices>> parts;
    for (const Indices& group : groups) {
      for (Indices& part : divide(group, total)) {
        const double seconds = seconds_of(part);
        if (!part.empty()) parts.emplace_back(seconds, std::move(part));
      }
    }
    if (jobs_ > 1) {
      std::ranges::stable_sort(parts, std::greater{}, [](const auto& part) { return part.first; });
    }
    for (auto& [seconds, part] : parts | std::views::reverse) enqueue({.tests = std::move(part)});
  }

  /// Divides cases that may share a process among as many processes as will end soonest.
  [[nodiscard]] std::vector<Indices> divide(const Indices& group, double total_seconds) const {
    const Properties& properties = tests_[group.front()].properties;
    if (properties.run_serial || !properties.locks.empty()) return {group};
    const double seconds = seconds_of(group);
    const double share =
        std::ceil(static_cast<double>(jobs_) * seconds / std::max(total_seconds, 1e-9));
    std::vector<Indices> parts(
        static_cast<std::size_t>(std::max(1.0, std::min(share, seconds / kSecondsPerProcess))));
    std::vector<double> each;
    for (const std::size_t i : group) each.push_back(seconds_of({i}));
    const Indices part_of = balance(each, parts.size());
    for (std::size_t i = 0; i < group.size(); ++i) parts[part_of[i]].push_back(group[i]);
    return parts;
  }

  /// Puts work at the front of the queue, in pieces whose names fit on a command line.
  void enqueue(Work work) {
    const bool names_none = is_whole_program(tests_, work);
    const Indices all = std::exchange(work.tests, {});
    for (auto end = all.end(), start = end; end != all.begin(); end = start) {
      Work piece = work;
      for (std::size_t length = 0;
           start != all.begin() && (names_none || length < kLongestSelection);) {
        const Test& test = tests_[*--start];
        const Trait trait = schedule_.history.of(test.name);
        length += test.case_name.size() + 1;
        piece.memory = std::max(piece.memory, trait.memory);
        piece.whole_gpu |= trait.needs_gpu;
      }
      piece.tests.assign(start, end);
      queue_.push_front(std::move(piece));
      if (work.passed_alone) break;  // A replay makes do with the nearest cases.
    }
  }

  [[nodiscard]] bool has_failed(std::size_t test) const {
    return std::ranges::contains(settled_[test]->cases, CaseStatus::kFailed, &CaseResult::status);
  }

  void announce(CaseResult result) {
    ++finished_;
    masker_.mask_case(result);
    listener_.case_finished(result);
  }

  void settle(Settled result) {
    const fs::path& specification = tests_[result.test].properties.generated_resource_spec;
    const bool passed_now = !result.cases.empty() &&
                            result.cases[0].status == CaseStatus::kPassed &&
                            !result.cases[0].reused;
    if (passed_now && crowded_.contains(result.test)) {
      result.cases[0].message = "passed only with the GPU to itself";
      result.clean = false;
      if (result.trait) result.trait->needs_gpu = result.trait->gauges;
    }
    if (!specification.empty() && passed_now) {
      try {
        resources_.read_specification(specification);
      } catch (const std::exception& error) {
        result.cases[0].status = CaseStatus::kFailed;
        result.cases[0].message = fmt("wrote no valid resource specification: {}", error.what());
      }
    }
    if (!result.announced) {
      for (const CaseResult& each : result.cases) announce(each);
    }
    for (CaseResult& each : result.cases) masker_.mask_case(each);
    queue_.mark_settled(result.test);
    settled_[result.test] = std::move(result);
  }

  void refuse(const Indices& tests, CaseStatus status, const std::string& why) {
    for (const std::size_t i : tests) {
      settle({.test = i, .cases = {{.name = tests_[i].name, .status = status, .message = why}}});
    }
  }

  /// Why work whose dependencies have settled can never run.
  [[nodiscard]] std::optional<test::TestOutcome> refusal_of(const Work& work) const {
    const Test& test = tests_[tests_[work.tests.front()].lead];
    const auto failed =
        std::ranges::find_if(test.needs, [&](std::size_t i) { return has_failed(i); });
    if (failed != test.needs.end()) {
      return test::TestOutcome{CaseStatus::kFailed,
                               fmt("not run: its fixture `{}` failed", tests_[*failed].name)};
    }
    if (resources_.could_fit(test.properties)) return std::nullopt;
    return resources_.has_specification()
               ? test::TestOutcome{CaseStatus::kFailed, "not run: insufficient resources"}
               : test::TestOutcome{CaseStatus::kSkipped, "its resource groups need more GPUs"};
  }

  [[nodiscard]] Demand demand_of(const Work& work) const {
    const bool is_timed =
        session_.job.mode == "ncu" || session_.options.measuring || !session_.baseline.empty();
    return {.properties = tests_[work.tests.front()].properties,
            .memory = work.memory,
            .whole_gpu = work.whole_gpu || is_timed};
  }

  /// Waits for work that can start. Nothing once there is none left.
  std::optional<std::pair<Work, Claim>> next(std::unique_lock<std::mutex>& lock) {
    while (!abandoned_) {
      std::optional<test::TestOutcome> refusal;
      std::optional<Claim> claim;
      const auto can_go = [&](const Work& work) {
        refusal = refusal_of(work);
        if (!refusal) claim = resources_.claim(demand_of(work));
        return refusal || claim;
      };
      std::optional<Work> work = stalled_ ? std::nullopt : queue_.take(can_go);
      if (work && claim) return std::pair(std::move(*work), std::move(*claim));
      if (work && refusal) {
        refuse(work->tests, refusal->status, refusal->message);
      } else if (!running_.empty()) {
        stalled_ = true;
        changed_.wait(lock);
      } else {
        for (const Work& stuck : queue_.take_blocked()) {
          refuse(stuck.tests, CaseStatus::kFailed, "not run: its dependencies form a cycle");
        }
        break;
      }
    }
    changed_.notify_all();
    return std::nullopt;
  }

  Step take_turn(std::size_t worker, const Work& work, const Claim& claim) {
    const auto is_multi_stream = [&](std::size_t i) {
      return schedule_.history.of(tests_[i].name).needs_streams;
    };
    const Turn turn{.session = session_,
                    .tests = tests_,
                    .work = work,
                    .claimed = claim.env,
                    .one_queue = session_.config.fast_start && session_.job.mode == "plain" &&
                                 !work.all_queues && !work.passed_alone &&
                                 std::ranges::none_of(work.tests, is_multi_stream),
                    .shared_gpu =
                        [&] {
                          const std::scoped_lock lock(mutex_);
                          return resources_.was_shared(claim);
                        },
                    .gpu_users =
                        [&] {
                          const std::scoped_lock lock(mutex_);
                          return resources_.users(claim);
                        },
                    .started =
                        [&](const std::string& name) {
                          const std::scoped_lock lock(mutex_);
                          running_[worker] = masker_.mask_text(name);
                          listener_.progressed(
                              finished_, std::ranges::to<Strings>(running_ | std::views::values));
                        },
                    .announce =
                        [&](const CaseResult& result) {
                          const std::scoped_lock lock(mutex_);
                          announce(result);
                        }};
    if (turn.first().is_command) return run_command(turn, schedule_.times);
    return work.tests.size() > 1 || work.passed_alone ? run_batch(turn) : run_alone(turn);
  }

  void work(std::size_t worker) {
    std::unique_lock lock(mutex_);
    try {
      while (const auto taken = next(lock)) {
        const auto& [work, claim] = *taken;
        running_[worker] = masker_.mask_text(tests_[work.tests.front()].name);
        lock.unlock();
        Step step = take_turn(worker, work, claim);
        lock.lock();
        running_.erase(worker);
        resources_.release(demand_of(work), claim);
        stalled_ = false;
        crowded_.insert_range(step.crowded);
        for (Settled& result : step.settled) {
          // Whether that fails the job depends on the other tests, so the pass is not reusable.
          if (step.gpu_usage.was_every_launch_rejected()) result.clean = false;
          settle(std::move(result));
        }
        for (Work& again : step.again) enqueue(std::move(again));
        if (step.suspicion) suspicions_.push_back(std::move(*step.suspicion));
        outcome_.gpu_usage.merge(step.gpu_usage);
        outcome_.unselected_cases.append_range(step.unselected_cases);
        changed_.notify_all();
      }
    } catch (...) {
      if (!lock) lock.lock();
      abandoned_ = true;
      changed_.notify_all();
      throw;
    }
  }

  /// Smaller batches came later, and say more.
  void explain_suspicions() {
    std::set<std::size_t> explained;
    for (Suspicion& suspicion : suspicions_ | std::views::reverse) {
      const auto is_explained = [&](std::size_t i) {
        const CaseResult& result = outcome_.settled[i].cases[0];
        return explained.contains(i) || result.status == CaseStatus::kFailed ||
               (suspicion.is_gpu_fault ? result.flaky && !session_.sanitizes()
                                       : !result.forgiven.empty());
      };
      const auto skipped = [&](std::size_t i) {
        return outcome_.settled[i].cases[0].status == CaseStatus::kSkipped;
      };
      CaseResult& evidence = suspicion.evidence;
      if (std::ranges::any_of(suspicion.tests, is_explained)) continue;
      if (!suspicion.is_gpu_fault && std::ranges::any_of(suspicion.tests, skipped)) continue;
      explained.insert_range(suspicion.tests);
      for (const std::size_t i : suspicion.tests) outcome_.settled[i].clean = false;
      // ctest would never have put these cases in one process, but a GPU fault is a defect.
      if (!suspicion.is_gpu_fault) evidence.status = CaseStatus::kPassed;
      evidence.order_dependent = true;
      masker_.mask_case(evidence);
      announce(evidence);
      outcome_.unexplained.push_back(std::move(evidence));
    }
  }

  const Schedule& schedule_;
  const Session& session_;
  const Tests& tests_;
  Listener& listener_;
  const test::SecretMasker masker_;
  const std::size_t jobs_;

  std::mutex mutex_;
  std::condition_variable changed_;
  Resources resources_;
  WorkQueue queue_;
  bool stalled_ = false;  ///< Nothing in the queue can start until a turn ends.
  std::map<std::size_t, std::string> running_;  ///< By worker.
  std::vector<std::optional<Settled>> settled_;
  std::vector<Suspicion> suspicions_;
  std::set<std::size_t> crowded_;
  std::size_t finished_ = 0;
  bool abandoned_ = false;
  Outcome outcome_;
};

}  // namespace

Outcome run_tests(const Schedule& schedule, Listener& listener) {
  return Scheduler(schedule, listener).run();
}

}  // namespace cukiln::runner
