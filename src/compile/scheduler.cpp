#include "compile/scheduler.h"

#include <chrono>
#include <utility>

#include "base/text.h"
#include "platform/capacity.h"
#include "platform/interrupt.h"
#include "platform/shared_file.h"
#include "platform/system.h"

namespace cukiln::compile {
namespace {

using namespace std::chrono_literals;
constexpr auto kTick = 40ms;
constexpr auto kRenewal = 2s;
constexpr std::uint64_t kLapseSeconds = 10;

}  // namespace

Capacity Capacity::of_this_machine() {
  // The rest is for the build tool, linkers and the error of each estimate.
  const std::uint64_t share = platform::memory_limit() / 5 * 4;
  return {
      .cores = platform::core_count(),
      .memory = parse_size(platform::variable("CUKILN_MEMORY")).value_or(share),
      .ledger = store::cache_folder() / "running" / sha256(platform::memory_scope()).substr(0, 16)};
}

Scheduler::Scheduler(Capacity capacity, std::optional<platform::Jobserver> jobserver)
    : capacity_(std::move(capacity)), jobserver_(std::move(jobserver)), id_(temporary_sibling("")) {
  // A condition variable's timed wait follows the wall clock here, which can be set back.
  ticker_ = std::jthread([this] {
    for (int tick = 0; tick == 0 || !ending_.try_acquire_for(kTick); ++tick) {
      const std::scoped_lock lock(mutex_);
      if (tick % (kRenewal / kTick) == 0) publish();
      changed_.notify_all();
    }
  });
}

Scheduler::~Scheduler() {
  ending_.release();
  ticker_.join();
  publish({}, true);
}

void Scheduler::publish(const std::function<void(const Others&)>& decide, bool leaving) const {
  const std::uint64_t now = std::chrono::steady_clock::now().time_since_epoch() / 1s;
  bool decided = !decide;
  try {
    platform::change_shared_file(capacity_.ledger, [&](std::string& text) {
      Others others;
      std::string kept;
      for (const std::string_view line : lines(text)) {
        const Strings fields = split(line, ' ');  // Id, time, steps, memory, wait.
        const auto number = [&](int i) {
          return parse_number<std::uint64_t>(fields[i]).value_or(0);
        };
        if (fields.size() != 5 || fields[0] == id_ || number(1) + kLapseSeconds < now ||
            number(1) > now + kLapseSeconds)
          continue;
        others.cores += std::max<std::uint64_t>(number(2), 1);
        others.memory += number(3);
        others.longest_wait = std::max(others.longest_wait, number(4));
        kept.append(line).append("\n");
      }
      if (!std::exchange(decided, true)) decide(others);
      text = kept +
             (leaving ? ""
                      : fmt("{} {} {} {} {}\n", id_, now, running_, memory_, waiting_for_memory_));
    });
  } catch (const std::exception&) {
    // With no ledger, assume that the other cores are busy.
    if (!decided) decide({.cores = capacity_.cores});
  }
}

bool Scheduler::try_admit(Cost expected) {
  bool admitted = false;
  publish([&](const Others& others) {
    waiting_for_memory_ = 0;
    if (running_ > 0 && running_ + others.cores >= capacity_.cores) return;
    const std::uint64_t in_use = memory_ + others.memory;
    if ((in_use > 0 && in_use + expected.memory > capacity_.memory) ||
        others.longest_wait > expected.milliseconds + 1) {
      waiting_for_memory_ = expected.milliseconds + 1;
      return;
    }
    if (running_ > 0 && jobserver_) {
      const auto token = jobserver_->try_take();
      if (!token) return;
      tokens_.push_back(*token);
    }
    ++running_;
    memory_ += expected.memory;
    admitted = true;
  });
  return admitted;
}

void Scheduler::release(Cost expected) {
  const std::scoped_lock lock(mutex_);
  --running_;
  memory_ -= expected.memory;
  if (!tokens_.empty()) {
    jobserver_->give_back(tokens_.back());
    tokens_.pop_back();
  }
  publish();
  changed_.notify_all();
}

void Scheduler::run(Cost expected, const std::function<void()>& work) {
  {
    std::unique_lock lock(mutex_);
    const auto place = waiting_.insert(expected.milliseconds);
    while (expected.milliseconds < *waiting_.rbegin() || !try_admit(expected)) {
      platform::throw_if_interrupted();
      changed_.wait(lock);
    }
    waiting_.erase(place);
    changed_.notify_all();
  }
  try {
    work();
  } catch (...) {
    release(expected);
    throw;
  }
  release(expected);
}

}  // namespace cukiln::compile
