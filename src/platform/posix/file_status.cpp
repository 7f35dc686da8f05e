#include "platform/file_status.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <xxhash.h>

#include <array>
#include <ctime>
#include <thread>

namespace cukiln::platform {
namespace {

using namespace std::chrono_literals;

FileTime to_time(const timespec& time) {
  return FileTime(std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec));
}

FileTime file_clock() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
  return to_time(now);
}

FileStatus status_at(int folder, const std::string& name) {
  struct stat facts{};
  if (fstatat(folder, name.c_str(), &facts, name.empty() ? AT_EMPTY_PATH : 0) != 0) return {};
  using enum FileStatus::Kind;
  FileStatus status{.kind = S_ISREG(facts.st_mode)   ? kFile
                            : S_ISDIR(facts.st_mode) ? kFolder
                                                     : kOther,
                    .size = static_cast<std::uint64_t>(facts.st_size),
                    .modified = static_cast<std::uint64_t>(facts.st_mtim.tv_sec),
                    .changed = to_time(facts.st_ctim)};
  // Some file systems round times down to one or two seconds.
  if (facts.st_ctim.tv_nsec == 0) status.changed += 2s;
  if (status.changed + 20ms < file_clock()) {
    const std::array<std::int64_t, 5> fields{static_cast<std::int64_t>(facts.st_dev),
                                             static_cast<std::int64_t>(facts.st_ino), facts.st_size,
                                             to_time(facts.st_mtim).time_since_epoch().count(),
                                             status.changed.time_since_epoch().count()};
    status.stamp = XXH3_64bits(fields.data(), sizeof fields) | 1;
  }
  return status;
}

}  // namespace

FileStatus status_of(const std::string& path) {
  return path.empty() ? FileStatus{} : status_at(AT_FDCWD, path);
}

FileTime file_time_after(FileTime since) {
  for (int tries = 0; tries < 50 && file_clock() <= since; ++tries)
    std::this_thread::sleep_for(1ms);
  return file_clock();
}

Folder::Folder(const std::string& path)
    : descriptor_(open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)) {}

FileStatus Folder::status_of(const std::string& name) const {
  return descriptor_ ? status_at(descriptor_.get(), name) : FileStatus{};
}

}  // namespace cukiln::platform
