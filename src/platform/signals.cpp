#include "platform/signals.h"

#include <array>

#include "base/text.h"

namespace cukiln::platform {
namespace {

// Linux's numbers from 1, whatever this machine is: a config may be read on another.
constexpr std::array kNames = {"SIGHUP",  "SIGINT",  "SIGQUIT", "SIGILL",  "SIGTRAP",
                               "SIGABRT", "SIGBUS",  "SIGFPE",  "SIGKILL", "SIGUSR1",
                               "SIGSEGV", "SIGUSR2", "SIGPIPE", "SIGALRM", "SIGTERM"};

}  // namespace

std::optional<int> signal_number(std::string_view text) {
  const std::string typed = lowercase(text);
  for (int number = 1; number <= 64; ++number) {
    const std::string name = lowercase(signal_name(number));
    if (typed == name || "sig" + typed == name || typed == std::to_string(number)) return number;
  }
  return std::nullopt;
}

std::string signal_name(int number) {
  return number >= 1 && number <= std::ssize(kNames) ? kNames.at(number - 1)
                                                     : fmt("signal {}", number);
}

}  // namespace cukiln::platform
