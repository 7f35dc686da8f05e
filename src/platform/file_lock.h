// Mutual exclusion between processes, and between threads. A process that dies lets go.
#pragma once
#include <optional>

#include "base/files.h"
#include "platform/descriptor.h"

namespace cukiln::platform {

class FileLock {
 public:
  enum class Kind { kExclusive, kShared };

  /// Waits for the lock, or for an interrupt. Makes the file and its folders.
  static FileLock acquire(const fs::path& path, Kind kind = Kind::kExclusive);
  /// Nothing if another holder is in the way.
  static std::optional<FileLock> try_acquire(const fs::path& path, Kind kind = Kind::kExclusive);

 private:
  explicit FileLock(Descriptor file) : file_(std::move(file)) {}
  Descriptor file_;
};

}  // namespace cukiln::platform
