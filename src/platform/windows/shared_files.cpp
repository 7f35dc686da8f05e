// Files that several processes use at once: locked, changed in place, or mapped.
#include "base/error.h"
#include "platform/file_lock.h"
#include "platform/mapped_file.h"
#include "platform/shared_file.h"
#include "platform/windows/win32.h"

namespace cukiln::platform {
namespace {

using namespace win32;

Descriptor open_or_make(const fs::path& path, DWORD access) {
  Descriptor file;
  const auto attempt = [&] { return static_cast<bool>(file = open(path, access, OPEN_ALWAYS)); };
  if (patiently(attempt)) return file;
  if (GetLastError() == ERROR_PATH_NOT_FOUND) {
    fs::create_directories(path.parent_path());
    if (attempt()) return file;
  }
  throw_last_error("open " + path.string());
}

/// Locks bar reading too, so they are on a byte far past the content.
bool try_lock(const Descriptor& file, const fs::path& path, bool exclusive) {
  OVERLAPPED place{};
  place.OffsetHigh = 1 << 30;
  const DWORD flags = LOCKFILE_FAIL_IMMEDIATELY | (exclusive ? LOCKFILE_EXCLUSIVE_LOCK : 0);
  if (LockFileEx(handle(file), flags, 0, 1, 0, &place) != FALSE) return true;
  if (GetLastError() != ERROR_LOCK_VIOLATION) throw_last_error("lock " + path.string());
  return false;
}

Descriptor open_locked(const fs::path& path, DWORD access) {
  Descriptor file = open_or_make(path, GENERIC_READ | access);
  for (const ULONGLONG start = GetTickCount64(); !try_lock(file, path, true); Sleep(1)) {
    if (GetTickCount64() - start > 2000) throw_last_error("lock " + path.string());
  }
  return file;
}

std::uint64_t size_of(const Descriptor& file) {
  LARGE_INTEGER size{};
  GetFileSizeEx(handle(file), &size);
  return size.QuadPart;
}

bool write_all(const Descriptor& file, std::string_view bytes) {
  DWORD done = 0;
  return WriteFile(handle(file), bytes.data(), bytes.size(), &done, nullptr) != FALSE &&
         done == bytes.size();
}

}  // namespace

std::optional<FileLock> FileLock::try_acquire(const fs::path& path, Kind kind) {
  Descriptor file = open_or_make(path, GENERIC_READ | GENERIC_WRITE);
  if (!try_lock(file, path, kind == Kind::kExclusive)) return std::nullopt;
  return FileLock(std::move(file));
}

void change_shared_file(const fs::path& path, const std::function<void(std::string&)>& change) {
  const Descriptor file = open_locked(path, GENERIC_WRITE);
  std::string content(size_of(file), '\0');
  if (DWORD done = 0;
      ReadFile(handle(file), content.data(), content.size(), &done, nullptr) == FALSE ||
      done != content.size()) {
    throw_last_error("read " + path.string());
  }
  change(content);
  SetFilePointer(handle(file), 0, nullptr, FILE_BEGIN);
  if (!write_all(file, content) || SetEndOfFile(handle(file)) == FALSE)
    throw_last_error("write " + path.string());
}

std::uint64_t append_to_shared_file(const fs::path& path, std::string_view text) {
  // Under wine, finding the end and writing there are two steps, so appends overwrite each other.
  const Descriptor file = open_locked(path, FILE_APPEND_DATA);
  if (!write_all(file, text)) throw_last_error("write " + path.string());
  return size_of(file);
}

bool touch(const fs::path& path) {
  std::error_code error;
  fs::last_write_time(path, fs::file_time_type::clock::now(), error);
  return !error;
}

MappedFile::MappedFile(const fs::path& path) {
  if (fs::is_directory(path)) throw Error("cannot read " + path.string() + ": it is not a file");
  const Descriptor file = open(path, GENERIC_READ);
  if (!file) throw_last_error("read " + path.string());
  size_ = size_of(file);
  if (size_ == 0) return;
  const Descriptor mapping =
      own(CreateFileMappingW(handle(file), nullptr, PAGE_READONLY, 0, 0, nullptr));
  start_ = mapping ? MapViewOfFile(handle(mapping), FILE_MAP_READ, 0, 0, size_) : nullptr;
  if (start_ == nullptr) throw_last_error("read " + path.string());
}

MappedFile::~MappedFile() {
  if (start_ != nullptr) UnmapViewOfFile(start_);
}

}  // namespace cukiln::platform
