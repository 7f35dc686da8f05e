// Replacing `cmake -E TOOL` in a test, so that the test's machine needs no CMake.
#pragma once
#include <optional>
#include <string>

#include "base/json.h"
#include "base/text.h"

namespace cukiln::build {

/// Returns a POSIX command with the effects and the exit status of `cmake -E TOOL ARGUMENTS`.
/// Returns nothing where that is not certain, or where the test's CTest `properties` would match
/// CMake's own messages.
std::optional<Strings> translate_cmake_tool(const std::string& tool, const Strings& arguments,
                                            const Json& properties);

}  // namespace cukiln::build
