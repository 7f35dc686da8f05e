// Stands in for libcuda.so.1 while a test runs, to tell whether the test gave the GPU any work, how
// much memory it took, whether its kernel launches were accepted, and whether it lost its context.
//
// A process has room for one profiler, and tests may bring their own, so this uses none of the
// driver's interfaces for tools. It depends on the real driver, where the loader finds every symbol
// that is not defined here. The watched functions call the real ones and look at their results.
#include <pthread.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <utility>

#include "injection/context_monitor.h"
#include "injection/driver_function.h"
#include "injection/record.h"
#include "injection/watched_functions.h"

// The driver's functions take only integers and pointers, and none of these takes more than twelve.
// Passing on more arguments than a function has is harmless on x86-64 and AArch64.
#define PARAMETERS \
  Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j, Word k, Word l
#define ARGUMENTS a, b, c, d, e, f, g, h, i, j, k, l

namespace cukiln::injection {
namespace {

using Word = std::uintptr_t;
using Function = int (*)(PARAMETERS);

enum Role {
  kLaunch,
  kGraph,
  kTransfer,
  kLoad,
  kStream,
  kAllocate,
  kFree,
  kGauge,
  kBeginCapture,
  kEndCapture,
  kRetainContext,
  kReleaseContext,
  kDestroyContext,
  kMayFail,
  kLookUp
};

constexpr int kOutOfMemory = 2;
constexpr int kCaptureInvalidated = 901;
constexpr int kCaptureUnjoined = 904;

/// CUDA_ERROR_INVALID_IMAGE, NO_BINARY_FOR_GPU, INVALID_PTX, JIT_COMPILER_NOT_FOUND,
/// UNSUPPORTED_PTX_VERSION and JIT_COMPILATION_DISABLED.
bool is_unusable_code(int error) {
  return error == 200 || error == 209 || error == 218 || (error >= 221 && error <= 223);
}

bool submits_work(Role role) { return role == kLaunch || role == kGraph || role == kTransfer; }

/// Live allocations by address. Two that collide only make the peak look higher than it is.
class Allocations {
 public:
  void add(Word address, Word size) {
    size_of(address) = size;
    const Word now = total_ += size;
    if (now <= recorded_) return;
    recorded_ = now + now / 8;  // Rounded up, so that few lines are written.
    record("memory %d %zu\n", getpid(), recorded_.load());
  }
  void remove(Word address) { total_ -= size_of(address).exchange(0); }

 private:
  std::atomic<Word>& size_of(Word address) { return sizes_[(address * 0x9E3779B97F4A7C15) >> 48]; }

  std::array<std::atomic<Word>, 1 << 16> sizes_;
  std::atomic<Word> total_;
  std::atomic<Word> recorded_;
};

Allocations allocations;
std::atomic<bool> worked, launched, rejected, gauged, ran_out;

bool is_first(std::atomic<bool>& event) { return !event && !event.exchange(true); }

/// Only the last release of a device's primary context destroys it.
std::atomic<int>& get_retain_count(Word device) {
  static std::array<std::atomic<int>, 256> counts;
  return counts[device % counts.size()];
}

void record_error(Role role, int error) {
  if (error == kOutOfMemory && is_first(ran_out)) record("out-of-memory\n");
  // The runtime loads a kernel in its first launch, and does not reach cuLaunchKernel if that
  // fails.
  const bool is_rejection =
      role == kLaunch || role == kGraph || (role == kLoad && is_unusable_code(error));
  if (is_rejection && is_first(rejected)) record("rejected %d\n", error);
  record_if_sticky(error);
}

/// Ends a process that was given one hardware queue and could keep two busy; cukiln then runs it
/// again with all of them. Each host thread may have a default stream of its own.
void require_one_stream(Role role) {
  static const bool one_queue = std::getenv("CUKILN_ONE_QUEUE") != nullptr;
  static std::atomic<pthread_t> only_thread;
  if (!one_queue || (!submits_work(role) && role != kStream)) return;
  pthread_t earlier{};
  const bool alone =
      only_thread.compare_exchange_strong(earlier, pthread_self()) || earlier == pthread_self();
  if ((role == kLaunch || role == kTransfer) && alone) return;
  record("streams\n");
  _exit(1);
}

Function watch(const char* name, Function real);

// NOLINTBEGIN(performance-no-int-to-ptr)
int call(Function real, Role role, PARAMETERS) {
  if (real == nullptr) return kNotFound;
  require_one_stream(role);
  if (role == kFree) allocations.remove(a);
  if (role == kDestroyContext || (role == kReleaseContext && --get_retain_count(a) <= 0))
    release_contexts();
  const int result = real(ARGUMENTS);
  if (role == kEndCapture &&
      (result == 0 || result == kCaptureInvalidated || result == kCaptureUnjoined))
    count_stream_captures(-1);
  if (result != 0) {
    record_error(role, result);
  } else if (submits_work(role)) {
    track_current_context();
    if (is_first(worked)) record("work\n");
    if (role != kTransfer && is_first(launched)) record("launched\n");
  } else if (role == kBeginCapture) {
    count_stream_captures(1);
  } else if (role == kRetainContext) {
    ++get_retain_count(b);
  } else if (role == kGauge) {
    if (is_first(gauged)) record("gauged\n");
  } else if (role == kAllocate) {
    allocations.add(*reinterpret_cast<Word*>(a), b);
  } else if (role == kLookUp) {
    auto& found = *reinterpret_cast<Function*>(b);
    if (found != nullptr) found = watch(reinterpret_cast<const char*>(a), found);
  }
  return result;
}
// NOLINTEND(performance-no-int-to-ptr)

// cuGetProcAddress gives several versions of a function, so each address that it returns gets the
// next free relay.
constexpr std::size_t kRelayCount = 512;
std::array<std::atomic<Function>, kRelayCount> targets;
std::array<std::atomic<Role>, kRelayCount> roles;

template <std::size_t Index>
int relay(PARAMETERS) {
  return call(targets[Index], roles[Index], ARGUMENTS);
}

constexpr auto kRelays = []<std::size_t... Index>(std::index_sequence<Index...>) {
  return std::array<Function, kRelayCount>{relay<Index>...};
}(std::make_index_sequence<kRelayCount>{});

Function watch(const char* name, Function real) {
#define ENTRY(name, version, role) {#name, role},
#define STREAM_ENTRY(name, version, stream, role) {#name, role},
  static constexpr std::pair<const char*, Role> kWatched[] = {WATCHED(ENTRY, STREAM_ENTRY)};
  for (const auto& [watched, role] : kWatched) {
    if (std::strcmp(name, watched) != 0) continue;
    for (std::size_t index = 0; index < kRelayCount; ++index) {
      Function taken = nullptr;
      if (real == kRelays[index]) return real;
      if (!targets[index].compare_exchange_strong(taken, real) && taken != real) continue;
      roles[index] = role;
      return kRelays[index];
    }
  }
  return real;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

#define EXPORT(name, version, role)                                               \
  int name##version(PARAMETERS) {                                                 \
    static constinit DriverFunction real(#name #version);                         \
    return call(reinterpret_cast<Function>(real.get_address()), role, ARGUMENTS); \
  }
#define STREAM_EXPORT(name, version, stream, role) \
  EXPORT(name, version, role) EXPORT(name, version##stream, role)
WATCHED(EXPORT, STREAM_EXPORT)

/// check_contexts, which sitecustomize.py calls after each test case.
bool cukiln_check_contexts(int timeout_milliseconds) {
  return check_contexts(timeout_milliseconds);
}
}
#pragma GCC visibility pop

}  // namespace cukiln::injection
