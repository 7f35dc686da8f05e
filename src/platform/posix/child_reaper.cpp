#include "platform/posix/child_reaper.h"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <cerrno>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <set>
#include <thread>

#include "platform/process_tree.h"

namespace cukiln::platform {
namespace {

struct ChildRegistry {
  std::mutex mutex;
  std::condition_variable changed;
  std::multiset<pid_t> created_children;  ///< An id recurs if it is reused just after its reaping.
};

ChildRegistry& get_registry() {
  static auto* registry = new ChildRegistry;  // Never destroyed: the reaper thread outlives main.
  return *registry;
}

[[noreturn]] void reap_orphans() {
  ChildRegistry& registry = get_registry();
  while (true) {
    siginfo_t exited{};
    waitid(P_ALL, 0, &exited, WEXITED | WNOWAIT);  // Fails at once if there is no child.
    std::unique_lock lock(registry.mutex);
    if (exited.si_pid == 0 || registry.created_children.contains(exited.si_pid)) {
      // The timeout covers a change that came between waitid and the lock.
      registry.changed.wait_for(lock, std::chrono::milliseconds(200));
    } else {
      waitpid(exited.si_pid, nullptr, WNOHANG);
    }
  }
}

}  // namespace

pid_t create_child(const std::function<pid_t()>& spawn) {
  ChildRegistry& registry = get_registry();
  // Locked across the call, so that a child that exits at once is not taken for an orphan.
  const std::scoped_lock lock(registry.mutex);
  const pid_t pid = spawn();
  if (pid > 0) {
    registry.created_children.insert(pid);
    registry.changed.notify_all();
  }
  return pid;
}

int reap_child(pid_t pid, rusage* usage) {
  int status = W_EXITCODE(255, 0);
  while (wait4(pid, &status, 0, usage) < 0 && errno == EINTR) {
  }
  ChildRegistry& registry = get_registry();
  const std::scoped_lock lock(registry.mutex);
  registry.created_children.extract(pid);
  registry.changed.notify_all();
  return status;
}

bool is_created_child(pid_t pid) {
  ChildRegistry& registry = get_registry();
  const std::scoped_lock lock(registry.mutex);
  return registry.created_children.contains(pid);
}

void adopt_orphans() {
  static std::once_flag started;
  std::call_once(started, [] {
    std::signal(SIGCHLD, SIG_DFL);  // An inherited SIG_IGN would discard every wait status.
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    std::thread(reap_orphans).detach();
  });
}

}  // namespace cukiln::platform
