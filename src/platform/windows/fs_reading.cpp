// The operations of fs.h that change nothing.
#include <algorithm>
#include <array>
#include <optional>

#include "platform/windows/fs.h"
#include "platform/windows/win32.h"

// After windows.h.
#include <winioctl.h>

namespace cukiln::fs {
namespace {

using namespace win32;

bool means_missing(DWORD error) {
  return std::ranges::contains(
      std::array<DWORD, 9>{ERROR_FILE_NOT_FOUND, ERROR_PATH_NOT_FOUND, ERROR_INVALID_NAME,
                           ERROR_INVALID_DRIVE, ERROR_BAD_PATHNAME, ERROR_BAD_NETPATH,
                           ERROR_BAD_NET_NAME, ERROR_DIRECTORY, ERROR_DELETE_PENDING},
      error);
}

file_status status_from(const path& file, DWORD attributes, DWORD tag) {
  if ((attributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0 &&
      (tag == IO_REPARSE_TAG_SYMLINK || tag == IO_REPARSE_TAG_MOUNT_POINT)) {
    return file_status(file_type::symlink, perms::all);
  }
  if ((attributes & FILE_ATTRIBUTE_DIRECTORY) != 0)
    return file_status(file_type::directory, perms::all);
  const bool runs =
      std::ranges::contains(std::array<path, 4>{".exe", ".com", ".bat", ".cmd"}, file.extension());
  const bool writable = (attributes & FILE_ATTRIBUTE_READONLY) == 0;
  return file_status(file_type::regular, perms(0444 | (writable ? 0222 : 0) | (runs ? 0111 : 0)));
}

file_status look_at(const path& file, bool follows, Errors errors) {
  FILE_ATTRIBUTE_TAG_INFO facts{.FileAttributes = GetFileAttributesW(wide_path(file).c_str())};
  bool found = facts.FileAttributes != INVALID_FILE_ATTRIBUTES;
  if (found && (facts.FileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0) {
    const Descriptor opened =
        open(file, FILE_READ_ATTRIBUTES, OPEN_EXISTING, follows ? 0 : FILE_FLAG_OPEN_REPARSE_POINT);
    // The aliases of Store programs, such as python.exe, cannot be followed.
    found = opened ? GetFileInformationByHandleEx(handle(opened), FileAttributeTagInfo, &facts,
                                                  sizeof facts) != FALSE
                   : GetLastError() == ERROR_CANT_ACCESS_FILE;
    if (follows) facts.ReparseTag = 0;
  }
  if (found) return status_from(file, facts.FileAttributes, facts.ReparseTag);
  if (file.empty() || means_missing(GetLastError())) return file_status(file_type::not_found);
  errors.check(false, "look at", file);
  return file_status(file_type::none);
}

std::optional<BY_HANDLE_FILE_INFORMATION> facts_of(const path& file, Errors errors) {
  const Descriptor opened = open(file, FILE_READ_ATTRIBUTES);
  BY_HANDLE_FILE_INFORMATION facts{};
  const bool done = opened && GetFileInformationByHandle(handle(opened), &facts) != FALSE;
  return errors.check(done, "look at", file) ? std::optional(facts) : std::nullopt;
}

}  // namespace

bool Errors::check(bool done, const char* action, const path& subject) const {
  if (done) return true;
  const std::error_code error(static_cast<int>(GetLastError()), std::system_category());
  if (code_ == nullptr)
    throw std::system_error(error, std::string("cannot ") + action + " " + subject.native());
  *code_ = error;
  return false;
}

file_status status(const path& file, Errors errors) { return look_at(file, true, errors); }
file_status symlink_status(const path& file, Errors errors) { return look_at(file, false, errors); }
bool exists(const path& file, Errors errors) { return fs::exists(status(file, errors)); }
bool is_directory(const path& file, Errors errors) {
  return fs::is_directory(status(file, errors));
}

bool is_regular_file(const path& file, Errors errors) {
  return fs::is_regular_file(status(file, errors));
}

bool is_symlink(const path& file, Errors errors) {
  return fs::is_symlink(symlink_status(file, errors));
}

bool is_empty(const path& file, Errors errors) {
  if (!is_directory(file, errors)) return file_size(file, errors) == 0;
  return directory_iterator(file, errors) == directory_iterator();
}

bool equivalent(const path& left, const path& right, Errors errors) {
  if (exists(left, errors) != exists(right, errors)) return false;
  const auto one = facts_of(left, errors);
  const auto other = facts_of(right, errors);
  return one && other && one->dwVolumeSerialNumber == other->dwVolumeSerialNumber &&
         one->nFileIndexHigh == other->nFileIndexHigh && one->nFileIndexLow == other->nFileIndexLow;
}

std::uintmax_t file_size(const path& file, Errors errors) {
  const auto facts = facts_of(file, errors);
  SetLastError(ERROR_DIRECTORY_NOT_SUPPORTED);
  if (!facts || !errors.check((facts->dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) == 0,
                              "take the size of", file)) {
    return UINTMAX_MAX;
  }
  return (std::uintmax_t{facts->nFileSizeHigh} << 32) | facts->nFileSizeLow;
}

file_time_type last_write_time(const path& file, Errors errors) {
  const auto facts = facts_of(file, errors);
  return facts ? file_time_type::clock::from_sys(to_time(ticks(facts->ftLastWriteTime)))
               : file_time_type::min();
}

space_info space(const path& folder, Errors errors) {
  ULARGE_INTEGER available{.QuadPart = UINT64_MAX}, capacity = available, unused = available;
  errors.check(
      GetDiskFreeSpaceExW(wide_path(folder / "").c_str(), &available, &capacity, &unused) != FALSE,
      "find the free space of", folder);
  return {capacity.QuadPart, unused.QuadPart, available.QuadPart};
}

path read_symlink(const path& link, Errors errors) {
  struct {
    DWORD tag;
    WORD size, reserved, target_offset, target_size, label_offset, label_size;
    std::array<wchar_t, MAXIMUM_REPARSE_DATA_BUFFER_SIZE / 2> names;
  } point;
  const Descriptor opened = open(link, 0, OPEN_EXISTING, FILE_FLAG_OPEN_REPARSE_POINT);
  DWORD size = 0;
  const bool done = opened && DeviceIoControl(handle(opened), FSCTL_GET_REPARSE_POINT, nullptr, 0,
                                              &point, sizeof point, &size, nullptr) != FALSE;
  if (!errors.check(done, "read the link", link)) return {};
  SetLastError(ERROR_NOT_A_REPARSE_POINT);
  const bool symbolic = point.tag == IO_REPARSE_TAG_SYMLINK;  // Flags come before its names.
  if (!errors.check(symbolic || point.tag == IO_REPARSE_TAG_MOUNT_POINT, "read the link", link))
    return {};
  std::string target = utf8(
      {point.names.data() + (symbolic ? 2 : 0) + point.target_offset / 2, point.target_size / 2U});
  if (target.starts_with(R"(\??\)")) target[1] = '\\';
  return target;
}

path current_path(Errors /*errors*/) {
  return utf8(
      text_from([](wchar_t* into, DWORD room) { return GetCurrentDirectoryW(room, into); }));
}

path temp_directory_path() {
  // Often given by its short name, such as C:\Users\RUNNER~1.
  return weakly_canonical(
      utf8(text_from([](wchar_t* into, DWORD room) { return GetTempPathW(room, into); })));
}

path absolute(const path& file, Errors /*errors*/) {
  return file.is_absolute() ? file : path(utf8(wide_path(file.empty() ? "." : file)));
}

path canonical(const path& file, Errors errors) {
  const Descriptor opened = open(file, 0);
  path real = opened ? path_of(handle(opened)) : path();
  errors.check(!real.empty(), "resolve", file);
  return real;
}

path weakly_canonical(const path& file, Errors errors) {
  const path whole = absolute(file).lexically_normal();
  if (exists(whole, errors)) return canonical(whole, errors);
  return whole.has_relative_path()
             ? weakly_canonical(whole.parent_path(), errors) / whole.filename()
             : whole;
}

path proximate(const path& file, const path& base) {
  return weakly_canonical(file).lexically_proximate(weakly_canonical(base));
}

void list_folder(const path& folder, std::vector<directory_entry>& into, Errors errors) {
  WIN32_FIND_DATAW found;
  HANDLE search =
      FindFirstFileExW(wide_path(folder.empty() ? "" : folder / "*").c_str(), FindExInfoBasic,
                       &found, FindExSearchNameMatch, nullptr, FIND_FIRST_EX_LARGE_FETCH);
  if (!errors.check(search != INVALID_HANDLE_VALUE, "list", folder)) return;
  const auto first = std::ssize(into);
  do {
    const std::string name = utf8(found.cFileName);
    if (name == "." || name == "..") continue;
    into.emplace_back(folder / name, status_from(name, found.dwFileAttributes, found.dwReserved0));
  } while (FindNextFileW(search, &found) != FALSE);
  const DWORD ending = GetLastError();
  FindClose(search);
  std::reverse(into.begin() + first, into.end());
  SetLastError(ending);
  errors.check(ending == ERROR_NO_MORE_FILES, "list", folder);
}

}  // namespace cukiln::fs
