// Telling, without reading it, that a file or folder has not changed.
#pragma once
#include <chrono>
#include <cstdint>
#include <string>

#include "platform/descriptor.h"

namespace cukiln::platform {

using FileTime = std::chrono::sys_time<std::chrono::nanoseconds>;

struct FileStatus {
  enum class Kind { kMissing, kFile, kFolder, kOther };
  Kind kind = Kind::kMissing;
  std::uint64_t size = 0;
  std::uint64_t modified = 0;  ///< In seconds since 1970.
  /// The latest moment at which the last change can have happened. No program can set it back.
  FileTime changed;
  /// Differs after any later change. Zero if the last one is so recent that the next could get
  /// the same time.
  std::uint64_t stamp = 0;
};

/// Follows links.
FileStatus status_of(const std::string& path);

/// A time after the `changed` of every change made so far, and not after that of any to come.
/// Waits for the clock that file systems use to pass `since`, which takes a few milliseconds.
FileTime file_time_after(FileTime since);

/// An open folder, which spares walking its path again for each of many files.
class Folder {
 public:
  explicit Folder(const std::string& path);
  /// Of the folder itself if `name` is empty. All is missing in a folder that is.
  [[nodiscard]] FileStatus status_of(const std::string& name = "") const;

 private:
  Descriptor descriptor_;
  std::string path_;  ///< In its place, on Windows.
};

}  // namespace cukiln::platform
