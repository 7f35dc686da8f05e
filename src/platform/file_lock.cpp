#include "platform/file_lock.h"

#include <algorithm>

#include "platform/interrupt.h"

namespace cukiln::platform {

FileLock FileLock::acquire(const fs::path& path, Kind kind) {
  using std::chrono::milliseconds;
  for (milliseconds wait{1};; wait = std::min(2 * wait, milliseconds(50))) {
    if (auto lock = try_acquire(path, kind)) return std::move(*lock);
    pause_for(wait);
  }
}

}  // namespace cukiln::platform
