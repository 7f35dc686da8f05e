// Real servers for a test, on a network that has only loopback and that nothing else shares.
#pragma once
#include <fcntl.h>
#include <sched.h>

#include <list>
#include <thread>

#include "pipeline/project.h"
#include "platform/descriptor.h"
#include "runner/results.h"
#include "support/waiting.h"

namespace cukiln::testing {

class PrivateNetwork : public ::testing::Test, public Sandbox {
 protected:
  void SetUp() override {
    if (geteuid() != 0 || unshare(CLONE_NEWNET | CLONE_NEWUTS) != 0) {
      GTEST_SKIP() << "a private network needs root";
    }
    platform::prepend_path(env, "PATH", "/usr/sbin");
    env["DIR"] = scratch_.path();
    shell("ip link set lo up");
  }

  void TearDown() override {
    while (!servers_.empty()) servers_.pop_back();
    setns(network_.get(), CLONE_NEWNET);
    setns(host_name_.get(), CLONE_NEWUTS);
  }

  /// In the project. $DIR is a folder outside it.
  std::string shell(const std::string& script) {
    return platform::output_of({.argv = {"bash", "-ec", script}, .env = env, .dir = dir()});
  }

  void serve(const std::string& script) {
    servers_.emplace_back([script, copy = env, this](const std::stop_token& stop) {
      platform::run({.argv = {"bash", "-ec", script}, .env = copy, .dir = scratch(), .stop = stop});
    });
  }

  [[nodiscard]] runner::JobResult result(const std::string& id) const {
    return runner::read_result(runner::result_path(dir() / ".cukiln/results", id));
  }
  [[nodiscard]] const fs::path& scratch() const { return scratch_.path(); }

 private:
  platform::Descriptor network_{open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC)};
  platform::Descriptor host_name_{open("/proc/thread-self/ns/uts", O_RDONLY | O_CLOEXEC)};
  TempDir scratch_{"/tmp"};  // Short, for the sockets in it.
  std::list<std::jthread> servers_;
};

}  // namespace cukiln::testing
