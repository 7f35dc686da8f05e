// The operations of fs.h that change something.
#include <cstddef>
#include <cstring>

#include "base/files.h"
#include "platform/windows/fs.h"
#include "platform/windows/win32.h"

namespace cukiln::fs {
namespace {

using namespace win32;

// With these, a name is free at once, though another process still has the file open. They need
// Windows 10 and NTFS.
constexpr auto kDispositionEx = static_cast<FILE_INFO_BY_HANDLE_CLASS>(21);
constexpr auto kRenameEx = static_cast<FILE_INFO_BY_HANDLE_CLASS>(22);
constexpr DWORD kAsOnPosix = 0x3;
constexpr DWORD kEvenIfReadOnly = 0x10;

bool has(copy_options options, copy_options one) { return (options & one) != copy_options::none; }

bool fail_with(DWORD error) {
  SetLastError(error);
  return false;
}

bool set_writable(const std::wstring& name, bool writable) {
  const DWORD before = GetFileAttributesW(name.c_str());
  if (before == INVALID_FILE_ATTRIBUTES) return false;
  const DWORD after =
      writable ? before & ~FILE_ATTRIBUTE_READONLY : before | FILE_ATTRIBUTE_READONLY;
  return after == before || SetFileAttributesW(name.c_str(), after) != FALSE;
}

bool try_remove(const path& file) {
  if (const Descriptor opened = open(file, DELETE, OPEN_EXISTING, FILE_FLAG_OPEN_REPARSE_POINT)) {
    DWORD flags = kAsOnPosix | kEvenIfReadOnly;
    if (SetFileInformationByHandle(handle(opened), kDispositionEx, &flags, sizeof flags) != FALSE)
      return true;
  }
  const std::wstring name = wide_path(file);
  if (!set_writable(name, true)) return false;
  const bool is_folder = (GetFileAttributesW(name.c_str()) & FILE_ATTRIBUTE_DIRECTORY) != 0;
  return (is_folder ? RemoveDirectoryW(name.c_str()) : DeleteFileW(name.c_str())) != FALSE;
}

bool rename_over_open_file(const path& from, const std::wstring& to) {
  const Descriptor opened = open(from, DELETE, OPEN_EXISTING, FILE_FLAG_OPEN_REPARSE_POINT);
  if (!opened) return false;
  std::vector<FILE_RENAME_INFO> request(2 + 2 * to.size() / sizeof(FILE_RENAME_INFO));
  auto* bytes = reinterpret_cast<char*>(request.data());
  std::memcpy(bytes, &kAsOnPosix, sizeof kAsOnPosix);
  request[0].FileNameLength = static_cast<DWORD>(2 * to.size());
  std::memcpy(bytes + offsetof(FILE_RENAME_INFO, FileName), to.c_str(), 2 * to.size() + 2);
  return SetFileInformationByHandle(handle(opened), kRenameEx, bytes,
                                    request.size() * sizeof(FILE_RENAME_INFO)) != FALSE;
}

bool try_rename(const path& from, const path& to) {
  const std::wstring target = wide_path(to);
  const auto move = [&] {
    return MoveFileExW(wide_path(from).c_str(), target.c_str(), MOVEFILE_REPLACE_EXISTING) != FALSE;
  };
  if (move()) return true;
  if (GetLastError() != ERROR_ACCESS_DENIED && GetLastError() != ERROR_ALREADY_EXISTS) return false;
  std::error_code unknown;
  if (fs::is_directory(symlink_status(to, unknown))) {
    if (!is_directory(from, unknown)) return fail_with(ERROR_ALREADY_EXISTS);
    return RemoveDirectoryW(target.c_str()) != FALSE && move();
  }
  set_writable(target, true);
  return rename_over_open_file(from, target) || move();
}

void mirror(const path& from, const path& to) {
  if (!is_directory(from)) {
    std::error_code other_volume;
    create_hard_link(canonical(from), to, other_volume);
    if (other_volume) copy_file(from, to);
    return;
  }
  Errors().check(
      !is_within(weakly_canonical(to), canonical(from)) || fail_with(ERROR_CANT_RESOLVE_FILENAME),
      "put a folder inside itself, at", to);
  Errors().check(create_directory(to) || fail_with(ERROR_ALREADY_EXISTS), "make", to);
  for (const directory_entry& entry : directory_iterator(from)) {
    mirror(entry, to / entry.path().filename());
  }
}

}  // namespace

void current_path(const path& folder, Errors errors) {
  errors.check(SetCurrentDirectoryW(wide_path(folder).c_str()) != FALSE, "enter", folder);
}

bool create_directory(const path& folder, Errors errors) {
  if (CreateDirectoryW(wide_path(folder).c_str(), nullptr) != FALSE) return true;
  const DWORD error = GetLastError();
  std::error_code unknown;
  errors.check(is_directory(folder, unknown) || fail_with(error), "make the folder", folder);
  return false;
}

bool create_directories(const path& folder, Errors errors) {
  if (is_directory(folder, errors)) return false;
  if (folder.has_relative_path() && folder.has_parent_path())
    create_directories(folder.parent_path(), errors);
  return create_directory(folder, errors);
}

void create_hard_link(const path& target, const path& link, Errors errors) {
  errors.check(
      CreateHardLinkW(wide_path(link).c_str(), wide_path(target).c_str(), nullptr) != FALSE, "make",
      link);
}

void create_symlink(const path& target, const path& link, Errors errors) {
  errors.guard([&] { mirror(link.parent_path() / target, link); });
}

void create_directory_symlink(const path& target, const path& link, Errors errors) {
  create_symlink(target, link, errors);
}

void copy_symlink(const path& from, const path& to, Errors errors) {
  errors.guard([&] { mirror(from, to); });
}

bool copy_file(const path& from, const path& to, copy_options options, Errors errors) {
  if (has(options, copy_options::skip_existing) && exists(to, errors)) return false;
  const BOOL keeps = has(options, copy_options::overwrite_existing) ? FALSE : TRUE;
  const auto attempt = [&] {
    return CopyFileW(wide_path(from).c_str(), wide_path(to).c_str(), keeps) != FALSE;
  };
  if (!errors.check(patiently(attempt), "copy", from)) return false;
  // Windows keeps the old time, by which a build tool would take the copy for unchanged.
  last_write_time(to, file_time_type::clock::now(), errors);
  return true;
}

void copy(const path& from, const path& to, copy_options options, Errors errors) {
  errors.guard([&] {
    if (!is_directory(from)) {
      copy_file(from, is_directory(to) ? to / from.filename() : to, options);
      return;
    }
    create_directory(to);
    for (const directory_entry& entry : directory_iterator(from)) {
      if (has(options, copy_options::recursive) || !entry.is_directory())
        copy(entry, to / entry.path().filename(), options);
    }
  });
}

void rename(const path& from, const path& to, Errors errors) {
  const std::string action = "rename " + from.native() + " to";
  errors.check(patiently([&] { return try_rename(from, to); }), action.c_str(), to);
}

bool remove(const path& file, Errors errors) {
  if (patiently([&] { return try_remove(file); })) return true;
  const DWORD error = GetLastError();
  std::error_code unknown;
  const bool gone = symlink_status(file, unknown).type() == file_type::not_found;
  errors.check(gone || fail_with(error), "remove", file);
  return false;
}

std::uintmax_t remove_all(const path& folder, Errors errors) {
  std::uintmax_t count = 0;
  errors.guard([&] {
    if (fs::is_directory(symlink_status(folder))) {
      for (const directory_entry& entry : directory_iterator(folder)) count += remove_all(entry);
    }
    count += remove(folder) ? 1 : 0;
  });
  return count;
}

void resize_file(const path& file, std::uintmax_t size, Errors errors) {
  const Descriptor opened = open(file, GENERIC_WRITE);
  FILE_END_OF_FILE_INFO end{.EndOfFile = {.QuadPart = static_cast<LONGLONG>(size)}};
  errors.check(opened && SetFileInformationByHandle(handle(opened), FileEndOfFileInfo, &end,
                                                    sizeof end) != FALSE,
               "resize", file);
}

void last_write_time(const path& file, file_time_type time, Errors errors) {
  const std::int64_t count =
      file_time_type::clock::to_sys(time).time_since_epoch().count() / 100 + kTicksTo1970;
  const FILETIME written{static_cast<DWORD>(count), static_cast<DWORD>(count >> 32)};
  const Descriptor opened = open(file, FILE_WRITE_ATTRIBUTES);
  errors.check(opened && SetFileTime(handle(opened), nullptr, nullptr, &written) != FALSE,
               "set the time of", file);
}

void permissions(const path& file, perms bits, perm_options how, Errors errors) {
  const bool names_write = (bits & perms::owner_write) != perms::none;
  if ((how != perm_options::replace && !names_write) || is_directory(file, errors)) return;
  errors.check(set_writable(wide_path(file), names_write && how != perm_options::remove),
               "set the permissions of", file);
}

}  // namespace cukiln::fs
