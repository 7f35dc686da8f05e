#include "platform/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/error.h"
#include "platform/descriptor.h"

namespace cukiln::platform {

MappedFile::MappedFile(const fs::path& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) throw_errno("read " + path.string());
  if (!S_ISREG(status.st_mode)) throw Error("cannot read " + path.string() + ": it is not a file");
  if (status.st_size == 0) return;
  size_ = static_cast<std::size_t>(status.st_size);
  start_ = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (start_ == MAP_FAILED) throw_errno("read " + path.string());
}

MappedFile::~MappedFile() {
  if (size_ != 0) munmap(start_, size_);
}

}  // namespace cukiln::platform
