// Running one test process: observed, under the mode's tool, and against the clock.
#pragma once
#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>
#include <string>

#include "runner/output.h"
#include "runner/session.h"
#include "runner/tool_output.h"

namespace cukiln::runner {

using Clock = std::chrono::steady_clock;
double seconds_since(Clock::time_point start);

/// When a process is to be ended. It may be moved while the process runs.
class Deadline {
 public:
  /// `seconds` from now; 0 for never.
  explicit Deadline(double seconds) { reset(seconds); }
  void reset(double seconds);
  /// Counts the time since the last call as shared among so many processes.
  void share(std::size_t ways);
  [[nodiscard]] bool passed() const;
  [[nodiscard]] double seconds() const { return seconds_; }

 private:
  mutable std::mutex mutex_;
  Clock::time_point since_;
  double used_ = 0;  ///< Before `since_`.
  std::atomic<double> seconds_;
};

struct Launch {
  const Test& test;
  Strings argv;
  platform::Environment env;
  Deadline& deadline;
  bool one_queue = false;
  Sink on_line;
  std::function<void()> on_tick;  ///< Called every few milliseconds, from another thread.
};

struct Ending {
  std::uint32_t status = 0;  ///< The exit code, or 128 plus the signal.
  int signal = 0;
  std::string trouble;  ///< Why it failed, whatever its status: no start, a timeout, a broken tool.
  bool timed_out = false;
  double seconds = 0;
  Activity activity;
  bool unobserved = false;  ///< A process had a CUDA context without passing the observer.
  std::vector<Finding> findings;
  std::vector<KernelRecord> kernels;

  /// By a signal, or with a status that CTest takes for an exception of Windows.
  [[nodiscard]] bool crashed() const { return signal != 0 || status >> 28 == 0xC; }
  /// "exited with 3", "was ended by SIGSEGV".
  [[nodiscard]] std::string text() const;
};

/// Throws BrokenRunner if the mode's tool cannot attach.
Ending launch(const Session& session, const Launch& launch);
/// What `forgive` says of an ending: empty, or the status and why it is harmless.
std::string forgiveness(const Session& session, const Ending& ending);

}  // namespace cukiln::runner
