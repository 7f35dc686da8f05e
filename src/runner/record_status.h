// The exit codes of compute-sanitizer and ncu hide the test's own, and a tool that runs nothing
// must not pass. So the tool runs cukiln, which runs the test and leaves its status in a file. The
// test's command travels in a file too, since on Windows the tools are batch files.
#pragma once
#include <optional>
#include <string_view>

#include "platform/process.h"

namespace cukiln::runner {

inline constexpr std::string_view kRecordStatus = "record-status";

/// The command that runs `argv` and records how it ends in `file`.
Strings recording_status(const Strings& argv, const fs::path& file);
/// That command's work.
void record_status(const fs::path& file);
/// Its `status` and `signal`; nothing if the test never ran to its end.
std::optional<platform::Outcome> recorded_status(const fs::path& file);

}  // namespace cukiln::runner
