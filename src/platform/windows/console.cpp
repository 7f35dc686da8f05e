#include "platform/console.h"

#include <cstdlib>

#include "platform/system.h"
#include "platform/windows/win32.h"

namespace cukiln::console {
namespace {

// The code page belongs to the console, which outlives this process.
[[maybe_unused]] const bool shows_utf8 = [] {
  static const UINT before = GetConsoleOutputCP();
  if (before == 0 || before == CP_UTF8) return true;
  if (GetFileType(GetStdHandle(STD_OUTPUT_HANDLE)) != FILE_TYPE_CHAR &&
      GetFileType(GetStdHandle(STD_ERROR_HANDLE)) != FILE_TYPE_CHAR) {
    return false;
  }
  std::atexit([] { SetConsoleOutputCP(before); });
  return SetConsoleOutputCP(CP_UTF8) != FALSE;
}();

}  // namespace

bool is_terminal() {
  static const bool takes_escapes = [] {
    HANDLE stream = GetStdHandle(STD_ERROR_HANDLE);
    DWORD mode = 0;
    return GetConsoleMode(stream, &mode) != FALSE &&
           SetConsoleMode(stream, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING) != FALSE;
  }();
  return takes_escapes && platform::variable("TERM") != "dumb";
}

std::size_t terminal_width() {
  CONSOLE_SCREEN_BUFFER_INFO screen{};
  GetConsoleScreenBufferInfo(GetStdHandle(STD_ERROR_HANDLE), &screen);
  return screen.dwSize.X;
}

}  // namespace cukiln::console
