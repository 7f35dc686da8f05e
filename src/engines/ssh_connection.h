// One `ssh` process, with this very executable at its far end.
#pragma once
#include <atomic>
#include <mutex>
#include <thread>

#include "config/config.h"
#include "engines/channel.h"
#include "plan/plan.h"
#include "runner/results.h"

namespace cukiln::engines {

class SshConnection {
 public:
  /// Sends cukiln if the host lacks it. Throws if the host cannot be reached or cannot run it.
  explicit SshConnection(config::SshHost host);
  SshConnection(const SshConnection&) = delete;
  SshConnection& operator=(const SshConnection&) = delete;
  ~SshConnection();

  [[nodiscard]] bool is_open() const { return open_; }
  /// Runs a test job there, and shows its output. Throws, and closes, unless its result arrives.
  runner::JobResult test(const config::Config& config, const plan::Job& job);

 private:
  void start(const std::string& script);
  Message expect(std::initializer_list<std::string_view> verbs);

  config::SshHost host_;
  std::optional<Channel> channel_;
  std::atomic<bool> open_ = true;
  std::mutex mutex_;
  std::string complaints_;  ///< ssh's stderr; whole once the channel has ended.
  std::jthread process_;
  std::jthread heartbeat_;
};

}  // namespace cukiln::engines
