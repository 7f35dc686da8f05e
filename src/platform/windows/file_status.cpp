#include "platform/file_status.h"

#include <xxhash.h>

#include <algorithm>
#include <array>

#include "platform/windows/win32.h"

namespace cukiln::platform {
namespace {

using namespace std::chrono_literals;
using namespace win32;

FileTime file_clock() {
  FILETIME now;
  GetSystemTimeAsFileTime(&now);
  return to_time(ticks(now));
}

}  // namespace

FileStatus status_of(const std::string& path) {
  using enum FileStatus::Kind;
  const Descriptor file = open(path, FILE_READ_ATTRIBUTES);
  if (!file) return {};
  FILE_BASIC_INFO times{};
  BY_HANDLE_FILE_INFORMATION facts{};
  if (GetFileType(handle(file)) != FILE_TYPE_DISK ||
      GetFileInformationByHandleEx(handle(file), FileBasicInfo, &times, sizeof times) == FALSE ||
      GetFileInformationByHandle(handle(file), &facts) == FALSE) {
    return {.kind = kOther};
  }
  // FAT keeps no time of change, and leaves a folder's times alone when its entries change.
  const bool has_change_time = times.ChangeTime.QuadPart != 0;
  const FileTime modified = to_time(times.LastWriteTime.QuadPart);
  FileStatus status{
      .kind = (facts.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0 ? kFolder : kFile,
      .size = (std::uint64_t{facts.nFileSizeHigh} << 32) | facts.nFileSizeLow,
      .modified = static_cast<std::uint64_t>(modified.time_since_epoch() / 1s),
      // A copy can get its original's time of change, but not that of creation.
      .changed = std::max(has_change_time ? to_time(times.ChangeTime.QuadPart) : modified + 2s,
                          to_time(times.CreationTime.QuadPart))};
  if (has_change_time && status.changed + 50ms < file_clock()) {
    const std::array<std::int64_t, 7> fields{
        facts.dwVolumeSerialNumber,   facts.nFileIndexHigh,
        facts.nFileIndexLow,          static_cast<std::int64_t>(status.size),
        times.LastWriteTime.QuadPart, times.ChangeTime.QuadPart,
        times.CreationTime.QuadPart};
    status.stamp = XXH3_64bits(fields.data(), sizeof fields) | 1;
  }
  return status;
}

FileTime file_time_after(FileTime since) {
  for (int tries = 0; tries < 50 && file_clock() <= since; ++tries) Sleep(1);
  return file_clock();
}

Folder::Folder(const std::string& path) : path_(path) {}

FileStatus Folder::status_of(const std::string& name) const {
  if (path_.empty()) return {};
  const FileStatus status = platform::status_of(name.empty() ? path_ : path_ + "/" + name);
  return name.empty() && status.kind != FileStatus::Kind::kFolder ? FileStatus{} : status;
}

}  // namespace cukiln::platform
