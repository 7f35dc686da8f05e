// Waiting for another process to get somewhere.
#pragma once
#include <chrono>
#include <functional>
#include <thread>

namespace cukiln::testing {

/// Whether `done` came true within a generous time.
inline bool eventually(const std::function<bool()>& done) {
  for (int tries = 0; tries < 1200; ++tries) {
    if (done()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  return false;
}

}  // namespace cukiln::testing
