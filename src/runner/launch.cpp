#include "runner/launch.h"

#include <condition_variable>
#include <fstream>
#include <mutex>
#include <thread>

#include "platform/cuda_driver.h"
#include "platform/process.h"
#include "platform/signals.h"
#include "runner/record_status.h"

namespace cukiln::runner {
namespace {

using namespace std::chrono_literals;

constexpr int kFindingsStatus = 86;

/// The files of one launch.
struct Logs {
  explicit Logs(const fs::path& scratch) : folder(scratch) { write_file(activity, ""); }

  TempDir folder;
  fs::path activity = folder.path() / "activity";
  fs::path tool = folder.path() / "tool";
  fs::path status = folder.path() / "status";
};

bool is_wrapped(const Session& session) { return session.sanitizes() || session.job.mode == "ncu"; }

Strings under_tool(const Session& session, const Strings& command, const Logs& logs) {
  if (!is_wrapped(session)) return command;
  Strings argv{session.tool, "--target-processes", "all", "--log-file", logs.tool};
  if (session.sanitizes()) {
    argv.append_range(Strings{"--tool", session.job.mode, "--require-cuda-init", "no",
                              "--error-exitcode", std::to_string(kFindingsStatus)});
    argv.append_range(session.config.sanitizer_args);
  } else {
    Strings metrics = session.config.metrics;
    metrics.emplace_back("gpu__time_duration.sum");
    argv.append_range(Strings{"--csv", "--print-units", "base", "--print-kernel-base", "mangled",
                              "--metrics", join(metrics, ",")});
    // Many machines do not let clocks be fixed.
    if (!join(session.config.ncu_args, " ").contains("--clock-control")) {
      argv.append_range(Strings{"--clock-control", "none"});
    }
    argv.append_range(session.config.ncu_args);
  }
  argv.append_range(recording_status(command, logs.status));
  return argv;
}

platform::Environment observed(const Session& session, const Launch& launch, const Logs& logs) {
  platform::Environment env = launch.env;
  // ncu leads its processes past the observer, and reports their kernels itself.
  if (!session.config.gpu || session.job.mode == "ncu" || !kHasObserver) return env;
  platform::prepend_path(env, "LD_LIBRARY_PATH", session.observer_dir());
  env["CUKILN_ACTIVITY"] = logs.activity;
  if (session.job.mode == "cupti") {
    env["CUDA_INJECTION64_PATH"] = session.scratch / "libtracer.so";
    env["CUKILN_CUPTI"] = session.tool;
  }
  if (launch.one_queue && env.emplace("CUDA_DEVICE_MAX_CONNECTIONS", "1").second) {
    env["CUKILN_ONE_QUEUE"] = "1";
  }
  return env;
}

void read_tool_logs(const Session& session, const Logs& logs, Ending& ending) {
  const std::string tool = session.tool.stem();
  const std::uint32_t tool_status = ending.status;
  std::ifstream log(logs.tool);
  std::string trouble;
  if (session.sanitizes()) {
    SanitizerLog report = read_sanitizer_log(log);
    ending.findings = std::move(report.findings);
    if (!report.complete) {
      trouble = tool + " left no summary";
    } else if (!report.summed_up && ending.activity.worked) {
      trouble = tool + " saw none of the test's GPU work";
    }
  } else {
    NcuLog report = read_ncu_log(log);
    ending.kernels = std::move(report.kernels);
    if (!report.error.empty()) trouble = "ncu: " + report.error;
  }
  const auto status = recorded_status(logs.status);
  if (!status || (tool_status != 0 && ending.findings.empty())) {
    if (trouble.empty())
      trouble = fmt("{} {}", tool, status ? ending.text() : "did not run the test");
  }
  if (status) {
    ending.status = status->status;
    ending.signal = status->signal;
  }
  // A process that crashed cannot be summed up, and its status says more.
  if (ending.trouble.empty() && !ending.crashed()) ending.trouble = trouble;
}

/// Watches a running process from a thread of its own.
class Watch {
 public:
  Watch(const Session& session, const Launch& launch, const Logs& logs)
      : thread_([&, this](const std::stop_token& done) {
          std::mutex mutex;
          std::unique_lock lock(mutex);
          std::condition_variable_any sleeper;
          for (std::size_t tick = 1, next_look = 8; !done.stop_requested(); ++tick) {
            sleeper.wait_for(lock, done, 10ms, [] { return false; });
            try {
              if (launch.on_tick) launch.on_tick();
              if (kHasObserver && session.config.gpu && tick == next_look &&
                  !done.stop_requested()) {
                next_look += std::min<std::size_t>(8 + tick / 8, 100);
                look_for_unobserved(session, logs);
              }
            } catch (const std::exception& error) {
              trouble = error.what();
            }
            if (launch.deadline.passed() || !trouble.empty()) stop.request_stop();
          }
        }) {}

  void finish() {
    thread_.request_stop();
    thread_.join();
  }

  std::stop_source stop;
  std::string trouble;
  bool unobserved = false;

 private:
  /// A test passes the observer by if it replaces LD_LIBRARY_PATH, loads the driver by its path or
  /// starts ncu. In a profiling mode, the profiler sees what the observer does not.
  void look_for_unobserved(const Session& session, const Logs& logs) {
    if (unobserved || session.profiles() || read_file(logs.activity).contains("work\n")) return;
    unobserved = platform::descendant_bypasses(session.observer_dir());
  }

  std::jthread thread_;
};

}  // namespace

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

void Deadline::reset(double seconds) {
  const std::scoped_lock lock(mutex_);
  since_ = Clock::now();
  used_ = 0;
  seconds_ = seconds;
}

void Deadline::share(std::size_t ways) {
  const std::scoped_lock lock(mutex_);
  used_ += seconds_since(std::exchange(since_, Clock::now())) / static_cast<double>(ways);
}

bool Deadline::passed() const {
  const std::scoped_lock lock(mutex_);
  return seconds_ > 0 && used_ + seconds_since(since_) > seconds_;
}

std::string Ending::text() const {
  if (!trouble.empty()) return trouble;
  if (signal != 0) return "was ended by " + platform::signal_name(signal);
  return "exited with " + platform::status_text(static_cast<int>(status));
}

Ending launch(const Session& session, const Launch& launch) {
  const Logs logs(session.scratch);
  LineReader reader(launch.on_line);
  Ending ending;
  Watch watch(session, launch, logs);
  platform::Outcome outcome;
  try {
    outcome = platform::run({.argv = under_tool(session, launch.argv, logs),
                             .env = observed(session, launch, logs),
                             .dir = launch.test.properties.dir,
                             .stop = watch.stop.get_token(),
                             .merge_stderr = true,
                             .on_out = [&](std::string_view piece) { reader.add(piece); }});
  } catch (const Error& error) {
    return {.trouble = error.what()};
  }
  watch.finish();
  reader.finish();

  ending.status = outcome.status;
  ending.signal = outcome.signal;
  ending.seconds = outcome.wall.count();
  ending.trouble = watch.trouble;
  ending.timed_out = watch.stop.stop_requested() && watch.trouble.empty();
  if (ending.timed_out) ending.trouble = fmt("timed out after {:g}s", launch.deadline.seconds());
  ending.unobserved =
      watch.unobserved || (!kHasObserver && session.config.gpu && !session.profiles());
  std::ifstream activity(logs.activity);
  ending.activity = read_activity(activity);
  ending.kernels = std::move(ending.activity.kernels);
  if (!ending.activity.untraced.empty()) {
    throw BrokenRunner({.message = "CUPTI could not start: " + ending.activity.untraced,
                        .hint = "tests that start a profiler of their own need `plain` mode; "
                                "otherwise name a version that fits the driver in `tools`"});
  }
  if (is_wrapped(session)) read_tool_logs(session, logs, ending);
  ending.activity.worked |= !ending.kernels.empty();
  return ending;
}

std::string forgiveness(const Session& session, const Ending& ending) {
  if (!ending.trouble.empty()) return "";
  for (const config::Forgiveness& entry : session.config.forgive) {
    if (entry.exit == ending.status && session.platform().starts_with(entry.platform)) {
      return fmt("{}: {}", ending.text(), entry.why);
    }
  }
  return "";
}

}  // namespace cukiln::runner
