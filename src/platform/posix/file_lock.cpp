#include "platform/file_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>

#include "base/error.h"

namespace cukiln::platform {

std::optional<FileLock> FileLock::try_acquire(const fs::path& path, Kind kind) {
  fs::create_directories(path.parent_path());
  Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (file && flock(file.get(), (kind == Kind::kShared ? LOCK_SH : LOCK_EX) | LOCK_NB) == 0) {
    return FileLock(std::move(file));
  }
  if (errno != EWOULDBLOCK) throw_errno("lock " + path.string());
  return std::nullopt;
}

}  // namespace cukiln::platform
