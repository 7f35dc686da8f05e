#include "platform/windows/win32.h"

#include <fcntl.h>
#include <io.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <clocale>

#include "base/error.h"

namespace cukiln::win32 {
namespace {

// Before main, for cukiln and for its tests.
[[maybe_unused]] const bool prepared = [] {
  _set_fmode(_O_BINARY);
  for (std::FILE* stream : {stdin, stdout, stderr}) _setmode(_fileno(stream), _O_BINARY);
  // Children inherit this, so that a crash or a missing DLL ends a test, and opens no dialogue.
  SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX);
  return true;
}();

}  // namespace

// NOLINTBEGIN(bugprone-suspicious-stringview-data-usage): the sizes are passed, as int.
std::wstring wide(std::string_view text) {
  std::wstring result(text.size(), L'\0');
  const int size = static_cast<int>(text.size());
  result.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), size, result.data(), size));
  return result;
}

std::string utf8(std::wstring_view text) {
  std::string result(3 * text.size(), '\0');
  const int size = static_cast<int>(text.size());
  result.resize(WideCharToMultiByte(CP_UTF8, 0, text.data(), size, result.data(), 3 * size, nullptr,
                                    nullptr));
  return result;
}
// NOLINTEND(bugprone-suspicious-stringview-data-usage)

std::wstring wide_path(const fs::path& path) {
  if (path.empty()) return L"";
  const std::wstring given = wide(path.native());
  std::wstring full = text_from([&](wchar_t* into, DWORD room) {
    return GetFullPathNameW(given.c_str(), room, into, nullptr);
  });
  if (full.size() < 240) return full;
  return full.starts_with(LR"(\\)") ? LR"(\\?\UNC)" + full.substr(1) : LR"(\\?\)" + full;
}

Descriptor duplicate(HANDLE original, bool inheritable) {
  HANDLE copy = nullptr;
  if (original != INVALID_HANDLE_VALUE) {
    DuplicateHandle(GetCurrentProcess(), original, GetCurrentProcess(), &copy, 0,
                    inheritable ? TRUE : FALSE, DUPLICATE_SAME_ACCESS);
  }
  return own(copy);
}

bool patiently(const std::function<bool()>& attempt) {
  for (DWORD wait = 1, waited = 0; !attempt(); waited += wait, wait = std::min(2 * wait, 100UL)) {
    const DWORD error = GetLastError();
    // Access is also denied to a file that is being deleted, and to a folder with an open file.
    const bool held = error == ERROR_SHARING_VIOLATION || error == ERROR_ACCESS_DENIED ||
                      error == ERROR_DELETE_PENDING || error == ERROR_USER_MAPPED_FILE;
    if (!held || waited > 2000) return false;
    Sleep(wait);
  }
  return true;
}

Descriptor open(const fs::path& path, DWORD access, DWORD disposition, DWORD flags) {
  return own(CreateFileW(wide_path(path).c_str(), access,
                         FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                         disposition, flags | FILE_FLAG_BACKUP_SEMANTICS, nullptr));
}

fs::path path_of(HANDLE file) {
  return utf8(text_from(
      [&](wchar_t* into, DWORD room) { return GetFinalPathNameByHandleW(file, into, room, 0); }));
}

fs::path system_folder() { return utf8(text_from(GetSystemDirectoryW)); }

std::chrono::sys_time<std::chrono::nanoseconds> to_time(std::int64_t ticks) {
  const std::int64_t since_1970 =
      std::clamp(ticks - kTicksTo1970, std::int64_t{0}, INT64_MAX / 200);
  return std::chrono::sys_time(std::chrono::nanoseconds(100 * since_1970));
}

std::string last_error_text() {
  return std::system_category().message(static_cast<int>(GetLastError()));
}

void throw_last_error(const std::string& action) {
  const std::string reason = last_error_text();
  throw Error("cannot " + action + ": " + reason);
}

}  // namespace cukiln::win32

namespace cukiln::platform {

std::FILE* open_stream(const fs::path& path, Access access) {
  const bool reads = access == Access::kRead;
  const DWORD disposition =
      std::array{OPEN_EXISTING, CREATE_ALWAYS, CREATE_NEW}.at(static_cast<int>(access));
  const std::wstring name = win32::wide_path(path);
  HANDLE file = INVALID_HANDLE_VALUE;
  win32::patiently([&] {
    file = CreateFileW(name.c_str(), reads ? GENERIC_READ : GENERIC_WRITE,
                       FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr, disposition,
                       FILE_ATTRIBUTE_NORMAL, nullptr);
    if (file != INVALID_HANDLE_VALUE) return true;
    const DWORD error = GetLastError();
    const bool is_folder = error == ERROR_ACCESS_DENIED && fs::is_directory(path);
    errno = is_folder ? EISDIR
            : error == ERROR_SHARING_VIOLATION
                ? EBUSY
                : std::system_category().default_error_condition(static_cast<int>(error)).value();
    SetLastError(error);
    return is_folder;
  });
  if (file == INVALID_HANDLE_VALUE) return nullptr;
  return _fdopen(_open_osfhandle(reinterpret_cast<std::intptr_t>(file), _O_NOINHERIT),
                 reads ? "rb" : "wb");
}

Utf8Locale::Utf8Locale() { [[maybe_unused]] static const char* set = setlocale(LC_CTYPE, ".utf8"); }
Utf8Locale::~Utf8Locale() { before_ = nullptr; }  // Every thread keeps it.

void survive_broken_pipes() {}

void Descriptor::close() {
  if (number_ < 0) return;
  const DWORD error = GetLastError();  // A caller may be about to report it.
  CloseHandle(win32::handle(std::exchange(number_, -1)));
  SetLastError(error);
}

}  // namespace cukiln::platform
