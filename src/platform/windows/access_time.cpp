// NTFS updates access times up to an hour late, so every file counts as read.
#include "platform/access_time.h"

namespace cukiln::platform {

void clear_access_time(const fs::path& /*file*/) {}

bool was_accessed(const fs::path& /*file*/) { return true; }

}  // namespace cukiln::platform
