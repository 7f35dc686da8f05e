// Process trees: daemons, orphans, and the death of cukiln itself.
#include <csignal>
#include <thread>

#include "platform/process_tree.h"
#include "support/actor.h"
#include "support/waiting.h"

namespace cukiln::testing {
namespace {

using namespace std::chrono_literals;

/// Starts a daemon by a double fork and setsid, and waits until it has written its id to `pid`.
constexpr std::string_view kStartDaemon =
    "(env -i setsid sh -c 'echo $$ > new; mv new pid; exec sleep 100' &); "
    "until [ -s pid ]; do sleep 0.01; done; ";

class ProcessTree : public ::testing::Test, public Sandbox {
 protected:
  void SetUp() override {
    if (platform::host_platform() != "linux-64") GTEST_SKIP() << "qemu has no subreapers";
  }

  platform::Outcome run_script(std::string_view script, std::optional<platform::Seconds> timeout) {
    return platform::run(
        {.argv = {"sh", "-c", std::string(script)}, .dir = dir(), .timeout = timeout});
  }

  /// A zombie counts as existing.
  [[nodiscard]] bool daemon_exists() const { return kill(std::stoi(read("pid")), 0) == 0; }
};

TEST_F(ProcessTree, ATimeoutEndsADaemonWhoseParentHasExited) {
  EXPECT_TRUE(run_script(fmt("{}sleep 100", kStartDaemon), 2s).timed_out);
  EXPECT_FALSE(daemon_exists());
}

TEST_F(ProcessTree, ATimeoutSendsSigtermBeforeSigkill) {
  const auto outcome =
      run_script("trap 'echo terminated' TERM; while :; do sleep 0.05; done", 500ms);
  EXPECT_EQ(outcome.out, "terminated\n");
  EXPECT_EQ(outcome.signal, SIGKILL);
}

TEST_F(ProcessTree, ACommandSeesItsKilledDaemonDisappear) {
  const auto outcome = run_script(
      fmt("{}kill $(cat pid); while kill -0 $(cat pid); do sleep 0.01; done", kStartDaemon), 20s);
  EXPECT_TRUE(outcome.ok()) << outcome;
}

TEST_F(ProcessTree, AdoptedOrphansAreReapedAndEndWithTheirGuard) {
  platform::adopt_orphans();
  ASSERT_TRUE(run_script(kStartDaemon, std::nullopt).ok());
  fs::rename(dir() / "pid", dir() / "earlier_pid");
  {
    const platform::OrphanGuard guard;
    ASSERT_EQ(run_script(fmt("{}exit 7", kStartDaemon), std::nullopt).status, 7);
    EXPECT_TRUE(daemon_exists());
  }
  EXPECT_TRUE(eventually([&] { return !daemon_exists(); }));
  EXPECT_EQ(kill(std::stoi(read("earlier_pid")), SIGKILL), 0) << "it is older than the guard";
}

TEST_F(ProcessTree, SigkillOfCukilnEndsItsJob) {
  write("job.sh", fmt("{}wait; sleep 100", kStartDaemon));
  write("cukiln.toml", fmt("[check.slow]\nrun = \"cd '{}'; sh job.sh; true\"\n", dir().string()));
  const auto outcome =
      run({"sh", "-c",
           R"("$0" run & until [ -s pid ] || ! kill -0 $!; do sleep 0.01; done; kill -KILL $!
              for attempt in $(seq 1000); do kill -0 $(cat pid) || exit 0; sleep 0.01; done; exit 1)",
           executable()});
  EXPECT_TRUE(outcome.ok()) << outcome;
  EXPECT_FALSE(daemon_exists());
}

TEST_F(ProcessTree, ADaemonOfAPassingTestEndsWithTheJob) {
  write("checkout/cukiln.toml",
        fmt("[test.unit]\ngpu = false\nrun = \"cd '{}'; {}\"\n", dir().string(), kStartDaemon));
  ASSERT_EQ(cukiln({"-C", "checkout", "run"}).status, 0);
  EXPECT_TRUE(eventually([&] { return !daemon_exists(); }));
}

}  // namespace
}  // namespace cukiln::testing
