#include "platform/access_time.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>

namespace cukiln::platform {
namespace {

constexpr time_t kClearedSeconds = 631'152'000;  // 1990, which every file system can store.

}  // namespace

void clear_access_time(const fs::path& file) {
  const std::array<timespec, 2> times{{{kClearedSeconds, 0}, {0, UTIME_OMIT}}};
  // After a failure the file counts as accessed, which is safe.
  utimensat(AT_FDCWD, file.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
}

bool was_accessed(const fs::path& file) {
  struct stat status{};
  return lstat(file.c_str(), &status) != 0 || status.st_atim.tv_sec != kClearedSeconds;
}

}  // namespace cukiln::platform
