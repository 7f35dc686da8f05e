#include "platform/build_host.h"

#include "base/text.h"
#include "platform/file_status.h"

namespace cukiln::platform {

std::string change_stamp(const fs::path& file) {
  const FileStatus status = status_of(file);
  if (status.kind == FileStatus::Kind::kMissing) return "";
  return fmt("{}@{}", status.size, status.changed.time_since_epoch().count());
}

}  // namespace cukiln::platform
