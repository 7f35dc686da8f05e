// Failure detection inside pipelines, for a POSIX shell without the `pipefail` option.
#pragma once
#include <optional>
#include <string>
#include <string_view>

namespace cukiln::job {

/// Returns `script`, rewritten so that a pipeline has the status of its last failing command.
/// Unlike `set -o pipefail`, SIGPIPE in a command other than the last is no failure, and a pipeline
/// after `!` or in the condition of `if`, `while` or `until` is unchanged. Line numbers are kept.
/// Returns nullopt if `script` is not in the POSIX shell language.
std::optional<std::string> add_pipefail(std::string_view script);

}  // namespace cukiln::job
