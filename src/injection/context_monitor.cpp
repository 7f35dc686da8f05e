#include "injection/context_monitor.h"

#include <pthread.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <ctime>

#include "injection/driver_function.h"
#include "injection/record.h"

namespace cukiln::injection {
namespace {

constexpr int kNotReady = 600;               // CUDA_ERROR_NOT_READY
constexpr unsigned kEventDisableTiming = 2;  // CU_EVENT_DISABLE_TIMING
/// A program may exit while a persistent kernel runs, so the wait for its work is bounded.
constexpr int kReleaseTimeoutMilliseconds = 10'000;

constinit DriverFunction get_current_context("cuCtxGetCurrent");
constinit DriverFunction push_context("cuCtxPushCurrent_v2");
constinit DriverFunction pop_context("cuCtxPopCurrent_v2");
constinit DriverFunction synchronize_context("cuCtxSynchronize");
constinit DriverFunction record_context_event("cuCtxRecordEvent");
constinit DriverFunction create_event("cuEventCreate");
constinit DriverFunction query_event("cuEventQuery");
constinit DriverFunction destroy_event("cuEventDestroy_v2");
constinit DriverFunction query_stream("cuStreamQuery");

/// Its address is tracked when the submitting thread has no current context.
char unknown_context;
std::array<std::atomic<void*>, 256> tracked_contexts;
std::atomic<int> capture_count;
/// The process that submitted the work. A forked child must not call into the inherited driver.
std::atomic<pid_t> owner_process;
/// Serialises checks, so that no thread destroys a context while another synchronises it.
pthread_mutex_t check_mutex = PTHREAD_MUTEX_INITIALIZER;

bool is_sticky(int error) {
  return error == 214 || error == 226 || error == 700 || error == 702 || error == 710 ||
         (error >= 714 && error <= 719) || error == 721 || error == 810 || error == 911;
}

/// Whether /proc/self/`entry` and the parent process's `entry` are the same file.
bool is_shared_with_parent(const char* entry) {
  std::array<char, 64> own_path{}, parent_path{};
  std::snprintf(own_path.data(), own_path.size(), "/proc/self/%s", entry);
  std::snprintf(parent_path.data(), parent_path.size(), "/proc/%d/%s", getppid(), entry);
  struct stat own_file{}, parent_file{};
  return stat(own_path.data(), &own_file) == 0 && stat(parent_path.data(), &parent_file) == 0 &&
         own_file.st_dev == parent_file.st_dev && own_file.st_ino == parent_file.st_ino;
}

/// In both death test styles, GoogleTest redirects stderr to a temporary file and then starts a
/// copy of its own executable, which inherits that file.
bool is_death_test_child() {
  std::array<char, 4096> stderr_path{};
  return readlink("/proc/self/fd/2", stderr_path.data(), stderr_path.size() - 1) > 0 &&
         std::strstr(stderr_path.data(), "captured_stream") != nullptr &&
         is_shared_with_parent("fd/2") && is_shared_with_parent("exe");
}

std::chrono::nanoseconds get_monotonic_time() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

/// Returns the CUresult of synchronising `context`, or kNotReady once `deadline` has passed.
int wait_for_context(void* context, std::chrono::nanoseconds deadline) {
  const bool is_pushed = context != &unknown_context && push_context(context) == 0;
  // cuCtxSynchronize has no timeout, so poll first. Before CUDA 12.5 an event cannot cover a whole
  // context, and the legacy default stream covers all but the non-blocking streams.
  void* event = nullptr;
  const bool has_event = is_pushed && create_event(&event, kEventDisableTiming) == 0 &&
                         record_context_event(context, event) == 0;
  int result = 0;
  for (useconds_t interval = 20;; interval = std::min<useconds_t>(2 * interval, 5000)) {
    result = has_event ? query_event(event) : query_stream(nullptr);
    if (result != kNotReady || get_monotonic_time() > deadline) break;
    usleep(interval);
  }
  if (result != kNotReady && !is_sticky(result)) result = synchronize_context();
  if (event != nullptr) destroy_event(event);
  if (is_pushed) pop_context(&context);
  return result;
}

}  // namespace

void record_if_sticky(int error) {
  static std::atomic<pid_t> recorded_process;
  if (!is_sticky(error)) return;
  const int saved_errno = errno;
  if (recorded_process.exchange(getpid()) != getpid() && !is_death_test_child()) {
    // sitecustomize.py sets this to the process whose test case is running.
    const char* session = std::getenv("CUKILN_CASES_PROCESS");
    record("lost %d %d %s\n", error, getpid(), session != nullptr ? session : "0");
  }
  errno = saved_errno;
}

void track_current_context() {
  void* context = nullptr;
  if (get_current_context(&context) != 0 || context == nullptr) context = &unknown_context;
  for (std::atomic<void*>& slot : tracked_contexts) {
    void* tracked = slot;
    if (tracked == context) return;
    if (tracked == nullptr && slot.compare_exchange_strong(tracked, context)) break;
  }
  // Exit handlers run in reverse order of registration, so this one precedes the teardown of the
  // runtime and the driver, which registered theirs when they were initialised.
  if (owner_process.exchange(getpid()) == 0) {
    std::atexit(release_contexts);
    std::at_quick_exit(release_contexts);
  }
}

void count_stream_captures(int change) { capture_count += change; }

bool check_contexts(int timeout_milliseconds) {
  if (owner_process != getpid() || capture_count > 0) return true;
  const int saved_errno = errno;
  const auto deadline = get_monotonic_time() + std::chrono::milliseconds(timeout_milliseconds);
  bool is_complete = true;
  pthread_mutex_lock(&check_mutex);
  for (std::atomic<void*>& slot : tracked_contexts) {
    void* context = slot.exchange(nullptr);
    if (context == nullptr) continue;
    const int result = wait_for_context(context, deadline);
    record_if_sticky(result);
    if (result != kNotReady) continue;
    is_complete = false;
    void* empty = nullptr;
    slot.compare_exchange_strong(empty, context);
  }
  pthread_mutex_unlock(&check_mutex);
  errno = saved_errno;
  return is_complete;
}

void release_contexts() {
  if (check_contexts(kReleaseTimeoutMilliseconds) && capture_count <= 0) return;
  for (std::atomic<void*>& slot : tracked_contexts) slot = nullptr;
}

}  // namespace cukiln::injection
