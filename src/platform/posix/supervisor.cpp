#include "platform/posix/supervisor.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <optional>
#include <thread>

#include "platform/process_tree.h"

namespace cukiln::platform {
namespace {

constexpr int kParentDeathSignal = SIGUSR1;
constexpr int kTerminationSignal = SIGUSR2;
/// Short, since the project's lock is released at the parent's death.
constexpr std::chrono::milliseconds kParentDeathTimeout{200};

/// Closes every descriptor but `kept`, which becomes descriptor 0. Readers of the parent's pipes
/// wait for all copies of the writing ends to close.
void close_other_descriptors(int kept) {
  constexpr long kCloseRange = 436;  // Linux 5.9; newer than our headers.
  dup2(kept, 0);
  if (syscall(kCloseRange, 1U, ~0U, 0U) == 0) return;
  const long limit = std::min(sysconf(_SC_OPEN_MAX), 65536L);
  for (int descriptor = 1; descriptor < limit; ++descriptor) close(descriptor);
}

class Supervisor {
 public:
  Supervisor(pid_t parent, pid_t command) : parent_(parent), command_(command) {}

  /// Returns the command's wait status. Requires `signals` to be blocked.
  int wait_for_command(const sigset_t& signals) {
    while (!status_) {
      const int signal = sigwaitinfo(&signals, nullptr);
      if (signal == SIGCHLD) {
        reap_children();
      } else if (signal == kTerminationSignal) {
        terminate_descendants(kTerminationTimeout);
      } else if (signal == kParentDeathSignal) {
        terminate_descendants(kParentDeathTimeout);
      } else if (signal == SIGINT || signal == SIGTERM || signal == SIGHUP) {
        kill(parent_, signal);  // A command that signals its parent means cukiln.
      }
    }
    return *status_;
  }

 private:
  /// Returns whether any child is still running.
  bool reap_children() {
    while (true) {
      int status = 0;
      const pid_t pid = waitpid(-1, &status, WNOHANG);
      if (pid <= 0) return pid == 0;
      if (pid == command_) status_ = status;
    }
  }

  void terminate_descendants(std::chrono::milliseconds timeout) {
    signal_tree(getpid(), SIGTERM);  // The signal stays blocked in this process.
    kill(-command_, SIGTERM);
    const auto deadline = std::chrono::steady_clock::now() + timeout;
    while (reap_children() && std::chrono::steady_clock::now() < deadline)
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    kill(-command_, SIGKILL);
    if (reap_children()) kill_descendants();
    reap_children();
    if (!status_) status_ = W_EXITCODE(0, SIGKILL);
  }

  pid_t parent_;
  pid_t command_;
  std::optional<int> status_;
};

}  // namespace

bool fork_under_supervisor(pid_t parent, int status_descriptor) {
  sigset_t all_signals, original_mask;
  sigfillset(&all_signals);
  sigprocmask(SIG_SETMASK, &all_signals, &original_mask);
  std::signal(SIGCHLD, SIG_DFL);
  setpgid(0, 0);  // A SIGKILL for the parent's group must not reach the supervisor.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_PDEATHSIG, kParentDeathSignal);
  if (getppid() != parent) _exit(127);
  const pid_t command = fork();
  if (command < 0) return false;
  if (command == 0) {
    setpgid(0, 0);
    sigprocmask(SIG_SETMASK, &original_mask, nullptr);
    return true;
  }
  prctl(PR_SET_NAME, "supervisor");
  close_other_descriptors(status_descriptor);
  const int status = Supervisor(parent, command).wait_for_command(all_signals);
  _exit(write(0, &status, sizeof status) < 0 ? 126 : 0);
}

void request_termination(pid_t supervisor) { kill(supervisor, kTerminationSignal); }

}  // namespace cukiln::platform
