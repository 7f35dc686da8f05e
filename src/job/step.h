// Runs one command of a job: masks its output, and classifies its failure.
#pragma once
#include <optional>
#include <string>

#include "base/error.h"
#include "platform/process.h"

namespace cukiln::job {

struct Step {
  std::string name;  ///< The subject of the error message: "`setup`".
  /// Its `on_out`, if any, gets the unmasked stdout. Its other output fields are ignored.
  platform::Command command;
  Strings secrets;
  Sink on_line;  ///< Gets each masked line of the remaining output, without its line ending.
  /// A verbose log that the command writes. It is only searched for the cause of a failure.
  fs::path log_file;
};

/// Returns nullopt if the command succeeds. The problem has a hint if the output shows a known
/// cause, and Exit::kIncomplete if that cause is the machine or a package index.
std::optional<Problem> run_step(Step step);

}  // namespace cukiln::job
