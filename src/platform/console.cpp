#include "platform/console.h"

#include <array>
#include <cstdio>
#include <mutex>
#include <string>

#include "base/text.h"
#include "platform/system.h"

namespace cukiln::console {
namespace {

std::mutex mutex;
std::string live_line;

void put(std::FILE* stream, std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
}

void erase_live_line() {
  if (!live_line.empty()) put(stderr, "\r\033[K");
}

void put_above_live_line(std::FILE* stream, std::string_view text) {
  if (text.empty()) return;
  const std::scoped_lock lock(mutex);
  erase_live_line();
  put(stream, text);
  // Erasing the live line later would take an unfinished line with it.
  if (!text.ends_with('\n')) live_line.clear();
  put(stderr, live_line);
}

}  // namespace

void status(std::string_view verb, std::string_view text, Tone tone) {
  constexpr std::array kColours = {32, 33, 31};
  if (is_terminal() && platform::variable("NO_COLOR").empty()) {
    log(fmt("\033[1;{}m{:>12}\033[0m {}\n", kColours.at(static_cast<int>(tone)), verb, text));
  } else {
    log(fmt("{:>12} {}\n", verb, text));
  }
}

void log(std::string_view text) { put_above_live_line(stderr, text); }

void print(std::string_view text) { put_above_live_line(stdout, text); }

bool lost_output() { return std::ferror(stdout) != 0; }

void live(std::string_view text) {
  if (!is_terminal()) return;
  const std::size_t columns = terminal_width();
  const std::size_t width = columns > 0 ? columns - 1 : 79;
  const std::scoped_lock lock(mutex);
  erase_live_line();
  live_line = text.substr(0, std::min(width, text.find_first_of("\r\n")));
  put(stderr, live_line);
}

}  // namespace cukiln::console
