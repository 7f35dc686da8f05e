// Detects reads of a file through its access time. Neither function follows a symbolic link.
#pragma once
#include "platform/os.h"

namespace cukiln::platform {

/// Sets the access time so far back that a `relatime` mount records the next read.
void clear_access_time(const fs::path& file);
/// Whether `file` was read, or the link followed, since `clear_access_time`. True on Windows.
/// Always false on a file system that records no access times, so callers test that with a file of
/// theirs.
bool was_accessed(const fs::path& file);

}  // namespace cukiln::platform
