// A file's bytes, read only where they are looked at.
#pragma once
#include <string_view>

#include "base/files.h"

namespace cukiln::platform {

class MappedFile {
 public:
  /// Throws unless it is a regular file that can be read.
  explicit MappedFile(const fs::path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  [[nodiscard]] std::string_view bytes() const { return {static_cast<const char*>(start_), size_}; }

 private:
  void* start_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace cukiln::platform
