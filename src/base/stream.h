// The C library's files, for the code in base/ that writes piece by piece.
#pragma once
#include <cstdio>
#include <memory>

#include "base/error.h"
#include "base/files.h"

namespace cukiln::stream {

template <auto release>
struct Releaser {
  void operator()(auto* handle) const { release(handle); }
};
using File = std::unique_ptr<std::FILE, Releaser<std::fclose>>;

inline File create(const fs::path& path, platform::Access access = platform::Access::kCreate) {
  File file(platform::open_stream(path, access));
  if (!file) throw_errno("write " + path.string());
  return file;
}

inline void put(const File& file, const fs::path& path, std::string_view bytes) {
  if (!bytes.empty() && std::fwrite(bytes.data(), 1, bytes.size(), file.get()) != bytes.size()) {
    throw_errno("write " + path.string());
  }
}

inline void finish(File file, const fs::path& path) {
  if (std::fclose(file.release()) != 0) throw_errno("write " + path.string());
}

}  // namespace cukiln::stream
