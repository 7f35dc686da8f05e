// What the files of this folder share for calling Windows.
#pragma once
#include <windows.h>

#include <chrono>
#include <string>
#include <string_view>

#include "platform/descriptor.h"
#include "platform/os.h"

namespace cukiln::win32 {

using platform::Descriptor;

std::wstring wide(std::string_view text);
std::string utf8(std::wstring_view text);
/// Absolute, and with the prefix that lifts the limit of 260 characters if it is near that.
std::wstring wide_path(const fs::path& path);

/// The text of a function that returns its length, or the room that it needs. Empty on failure.
template <class Fill>
std::wstring text_from(const Fill& fill) {
  std::wstring text(MAX_PATH, L'\0');
  DWORD size = 0;
  while ((size = fill(text.data(), static_cast<DWORD>(text.size()))) >= text.size()) {
    text.resize(2 * std::size_t{size});
  }
  text.resize(size);
  return text;
}

inline Descriptor own(HANDLE handle) {
  return Descriptor(handle == nullptr ? -1 : HandleToLong(handle));
}
inline HANDLE handle(int descriptor) { return LongToHandle(descriptor); }
inline HANDLE handle(const Descriptor& descriptor) { return handle(descriptor.get()); }
/// A copy of a handle of this process.
Descriptor duplicate(HANDLE original, bool inheritable);

/// A function of a loaded library, or null.
template <class Function>
Function function(HMODULE library, const char* name) {
  if (library == nullptr) return nullptr;
  // GCC lets only this type of function be cast to any other.
  const auto found = reinterpret_cast<void (*)()>(GetProcAddress(library, name));
  return reinterpret_cast<Function>(found);
}

/// Tries again, for up to two seconds, while it fails as it would if another process held the file.
bool patiently(const std::function<bool()>& attempt);
/// Opens a file or folder, and leaves others free to do anything with it.
Descriptor open(const fs::path& path, DWORD access, DWORD disposition = OPEN_EXISTING,
                DWORD flags = 0);
/// The real path of an open file; empty on failure.
fs::path path_of(HANDLE file);
fs::path system_folder();

/// From Windows' count of 100 ns since 1601.
std::chrono::sys_time<std::chrono::nanoseconds> to_time(std::int64_t ticks);
inline std::int64_t ticks(const FILETIME& time) {
  return (std::int64_t{time.dwHighDateTime} << 32) | time.dwLowDateTime;
}
inline constexpr std::int64_t kTicksTo1970 = 116'444'736'000'000'000;

std::string last_error_text();
/// Throws "cannot ACTION: " followed by that text.
[[noreturn]] void throw_last_error(const std::string& action);

}  // namespace cukiln::win32
