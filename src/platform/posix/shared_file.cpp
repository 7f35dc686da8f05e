#include "platform/shared_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <thread>

#include "base/error.h"
#include "platform/descriptor.h"

namespace cukiln::platform {
namespace {

Descriptor open_or_make(const fs::path& path, int flags) {
  Descriptor file(open(path.c_str(), flags | O_CREAT | O_CLOEXEC, 0666));
  if (!file && errno == ENOENT) {
    fs::create_directories(path.parent_path());
    file = Descriptor(open(path.c_str(), flags | O_CREAT | O_CLOEXEC, 0666));
  }
  if (!file) throw_errno("open " + path.string());
  return file;
}

}  // namespace

void change_shared_file(const fs::path& path, const std::function<void(std::string&)>& change) {
  const Descriptor file = open_or_make(path, O_RDWR);
  for (int tries = 0; flock(file.get(), LOCK_EX | LOCK_NB) != 0; ++tries) {
    if (errno != EWOULDBLOCK || tries == 8000) throw_errno("lock " + path.string());
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  const off_t old_size = std::max<off_t>(lseek(file.get(), 0, SEEK_END), 0);
  std::string content(old_size, '\0');
  if (pread(file.get(), content.data(), content.size(), 0) != old_size)
    throw_errno("read " + path.string());
  change(content);
  const auto size = static_cast<off_t>(content.size());
  if (pwrite(file.get(), content.data(), content.size(), 0) != size ||
      (size < old_size && ftruncate(file.get(), size) != 0)) {
    throw_errno("write " + path.string());
  }
  // Closing is not enough: a child that another thread forked meanwhile shares the lock.
  flock(file.get(), LOCK_UN);
}

std::uint64_t append_to_shared_file(const fs::path& path, std::string_view text) {
  const Descriptor file = open_or_make(path, O_WRONLY | O_APPEND);
  if (write(file.get(), text.data(), text.size()) < 0) throw_errno("write " + path.string());
  return lseek(file.get(), 0, SEEK_CUR);
}

bool touch(const fs::path& path) { return utimensat(AT_FDCWD, path.c_str(), nullptr, 0) == 0; }

}  // namespace cukiln::platform
