// How many steps run at once.
#include "compile/scheduler.h"

#include <sys/stat.h>

#include <atomic>
#include <thread>

#include "base/parallel.h"
#include "platform/capacity.h"
#include "support/sandbox.h"

namespace cukiln::compile {
namespace {

using namespace std::chrono_literals;

/// The most steps that ran at once, over `launchers` schedulers with four steps each.
int most_at_once(const Capacity& capacity, std::uint64_t memory, std::size_t launchers,
                 const std::string& make_flags = "") {
  std::atomic<int> running = 0;
  std::atomic<int> most = 0;
  parallel_for(launchers, launchers, [&](std::size_t) {
    Scheduler scheduler(capacity, platform::Jobserver::connect(make_flags));
    parallel_for(4, 4, [&](std::size_t) {
      scheduler.run({.milliseconds = 1, .memory = memory}, [&] {
        const int now = ++running;
        for (int seen = most; seen < now && !most.compare_exchange_weak(seen, now);) {
        }
        std::this_thread::sleep_for(300ms);
        --running;
      });
    });
  });
  return most;
}

TEST(Scheduler, KeepsToCoresMemoryAndTokens) {
  const TempDir folder;
  const fs::path ledger = folder.path() / "ledger";
  EXPECT_EQ(most_at_once({.cores = 3, .memory = 100, .ledger = ledger}, 1, 1), 3);
  EXPECT_EQ(most_at_once({.cores = 9, .memory = 100, .ledger = ledger}, 45, 3), 2);
  EXPECT_EQ(most_at_once({.cores = 9, .memory = 100, .ledger = ledger}, 500, 1), 1)
      << "too large a step runs alone";

  const fs::path fifo = folder.path() / "fifo";
  ASSERT_EQ(mkfifo(fifo.c_str(), 0600), 0);
  const std::string flags = "-j2 --jobserver-auth=fifo:" + fifo.string();
  const auto server = platform::Jobserver::connect(flags);
  server->give_back('+');
  EXPECT_EQ(most_at_once({.cores = 9, .memory = 100, .ledger = ledger}, 1, 1, flags), 2);
  EXPECT_EQ(server->try_take(), '+') << "the token came back";
  EXPECT_FALSE(server->try_take());
}

TEST(MemoryLimit, IsTheLeastOfAllEnclosingCgroups) {
  const testing::Sandbox box;
  box.write("proc/self/cgroup", "0::/job/step\n");
  box.write("sys/fs/cgroup/job/step/memory.max", "max\n");
  box.write("sys/fs/cgroup/job/memory.max", "5000000\n");
  EXPECT_EQ(platform::memory_limit(box.dir()), 5000000U);
}

TEST(Cores, AreNoMoreThanAnyEnclosingCgroupsQuota) {
  const testing::Sandbox box;
  box.write("proc/self/cgroup", "0::/job/step\n");
  box.write("sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
  EXPECT_EQ(platform::cores_within_quota(64, box.dir()), 64U);
  box.write("sys/fs/cgroup/job/cpu.max", "250000 100000\n");
  EXPECT_EQ(platform::cores_within_quota(64, box.dir()), 3U);

  box.write("proc/self/cgroup", "3:cpu,cpuacct:/job\n");
  box.write("sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_period_us", "100000\n");
  for (const auto& [quota, cores] : {std::pair("-1", 64U), std::pair("50000", 1U)}) {
    box.write("sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_quota_us", quota);
    EXPECT_EQ(platform::cores_within_quota(64, box.dir()), cores);
  }
}

}  // namespace
}  // namespace cukiln::compile
