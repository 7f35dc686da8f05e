#include "runner/record_status.h"

#include "platform/console.h"

namespace cukiln::runner {
namespace {

fs::path command_file(const fs::path& file) { return file.native() + ".command"; }

}  // namespace

Strings recording_status(const Strings& argv, const fs::path& file) {
  write_file(command_file(file), join(argv, {"\0", 1}));
  return {platform::own_executable(), std::string(kRecordStatus), file};
}

void record_status(const fs::path& file) {
  const platform::Outcome outcome =
      platform::run({.argv = split(read_file(command_file(file)), '\0'),
                     .merge_stderr = true,
                     .on_out = console::print,
                     .own_group = false});
  replace_file(file, fmt("{} {}", outcome.status, outcome.signal));
}

std::optional<platform::Outcome> recorded_status(const fs::path& file) {
  const Strings fields = split(read_if_present(file).value_or(""), ' ');
  if (fields.size() != 2) return std::nullopt;
  return platform::Outcome{.status = std::stoi(fields[0]), .signal = std::stoi(fields[1])};
}

}  // namespace cukiln::runner
