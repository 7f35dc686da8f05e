#include "platform/process.h"

#include <map>

#include "base/error.h"
#include "base/quoting.h"

namespace cukiln::platform {

std::string status_text(int status) {
  // On any system, since results travel.
  static const std::map<std::uint32_t, std::string_view> meanings = {
      {0x80000003, "breakpoint"},
      {0xC0000005, "access violation"},
      {0xC0000017, "out of memory"},
      {0xC000001D, "illegal instruction"},
      {0xC000007B, "a DLL is for another processor"},
      {0xC0000094, "division by zero"},
      {0xC00000FD, "stack overflow"},
      {0xC0000135, "a DLL was not found"},
      {0xC0000139, "a DLL lacks a function"},
      {0xC000013A, "Ctrl-C"},
      {0xC0000142, "a DLL failed to start"},
      {0xC0000374, "heap corruption"},
      {0xC0000409, "stack buffer overrun or abort"},
      {0xE06D7363, "uncaught C++ exception"}};
  if (status > -256) return std::to_string(status);
  const auto code = static_cast<std::uint32_t>(status);
  const auto known = meanings.find(code);
  return fmt("0x{:08X}", code) + (known == meanings.end() ? "" : fmt(" ({})", known->second));
}

std::string output_of(const Command& command) {
  Outcome outcome = run(command);
  if (!outcome.ok()) {
    throw Error({.message = fmt("`{}` {}", typed_command(command.argv),
                                outcome.timed_out ? "timed out"
                                                  : "exited with " + status_text(outcome.status)),
                 .cause = std::string(trim(outcome.out + outcome.err))});
  }
  return std::move(outcome.out);
}

}  // namespace cukiln::platform
