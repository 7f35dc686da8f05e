// Running other programs. Safe to call from many threads at once.
#pragma once
#include <chrono>
#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>

#include "base/files.h"
#include "base/text.h"
#include "platform/system.h"

namespace cukiln::platform {

using Seconds = std::chrono::duration<double>;

struct Command {
  Strings argv;  ///< The program is looked up on the PATH of `env`, or relative to `dir`.
  std::optional<Environment> env;  ///< The whole environment; by default, this process's.
  fs::path dir;                    ///< By default, this process's.
  std::optional<Seconds> timeout;  ///< Past it, the whole process tree is ended.
  std::stop_token stop;            ///< Ends it in the same way.
  bool merge_stderr = false;       ///< Sends stderr to stdout, keeping their order.
  Sink on_out;                     ///< Takes stdout in place of Outcome::out.
  Sink on_err;                     ///< Takes stderr in place of Outcome::err.
  bool own_group = true;  ///< False keeps it in reach of signals sent to this process's group.
  int input = -1;         ///< A descriptor for its stdin; by default it has none.
};

struct Outcome {
  int status = 0;  ///< The exit code, or 128 plus the signal. All 32 bits on Windows.
  int signal = 0;
  bool timed_out = false;
  std::string out;
  std::string err;
  Seconds wall{};
  Seconds cpu{};
  std::uint64_t peak_memory = 0;  ///< In bytes, of the largest process.

  [[nodiscard]] bool ok() const { return status == 0 && !timed_out; }
};

/// "7"; for a Windows status, "0xC0000409 (stack buffer overrun or abort)".
std::string status_text(int status);
/// Runs a command to its end. Throws Error if it cannot start. At an interrupt it ends the process
/// tree and throws Interrupted. On Windows it also runs batch files, and gives compilers and
/// linkers a response file where the command line would be too long.
Outcome run(const Command& command);
/// The stdout of a command. Throws, with its output, unless it succeeds.
std::string output_of(const Command& command);
/// The argv that gives `script` to sh, or on Windows to PowerShell.
Strings shell_command(const std::string& script);
/// Turns this process into the command, or on Windows waits for it and exits as it did. Uses
/// `argv`, `env` and `dir` only.
[[noreturn]] void replace_process(const Command& command);
/// Starts a command that outlives this process and holds none of its files. Uses the same fields.
void start_detached(const Command& command);

}  // namespace cukiln::platform
