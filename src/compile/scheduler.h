// Decides when a step may start, so that many launchers together fit the machine.
//
// The build tool has given each launcher one core. A further step needs an idle core, and a token
// if there is a jobserver. Any step needs its expected memory to fit beside what runs already; when
// memory is short, the longest step goes first. Launchers learn of each other through a small file,
// where a line that is not renewed soon lapses, so a killed or stopped one holds nobody up.
#pragma once
#include <condition_variable>
#include <functional>
#include <mutex>
#include <semaphore>
#include <set>
#include <thread>
#include <vector>

#include "compile/history.h"
#include "platform/jobserver.h"

namespace cukiln::compile {

struct Capacity {
  std::size_t cores;
  std::uint64_t memory;
  fs::path ledger;  ///< Shared by the launchers that share this memory.

  /// This process's share of the machine. $CUKILN_MEMORY overrules the memory.
  static Capacity of_this_machine();
};

class Scheduler {
 public:
  Scheduler(Capacity capacity, std::optional<platform::Jobserver> jobserver);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler();

  /// Waits for room, then does the work.
  void run(Cost expected, const std::function<void()>& work);

 private:
  struct Others {
    std::size_t cores = 0;
    std::uint64_t memory = 0;
    std::uint64_t longest_wait = 0;
  };
  bool try_admit(Cost expected);
  void release(Cost expected);
  /// Shows `decide` the other launchers, then writes this one's line, unless it is `leaving`.
  void publish(const std::function<void(const Others&)>& decide = {}, bool leaving = false) const;

  Capacity capacity_;
  std::optional<platform::Jobserver> jobserver_;
  std::string id_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::multiset<std::uint64_t> waiting_;  ///< Expected milliseconds.
  std::size_t running_ = 0;
  std::uint64_t memory_ = 0;
  std::uint64_t waiting_for_memory_ = 0;  ///< The expected milliseconds of that step, plus one.
  std::vector<char> tokens_;
  std::binary_semaphore ending_{0};
  std::jthread ticker_;  ///< Renews this launcher's line, and has waiting steps look again.
};

}  // namespace cukiln::compile
