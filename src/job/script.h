// The one way to turn a script from the config into a command.
#pragma once
#include <string_view>

#include "config/table.h"

namespace cukiln::job {

/// Returns the argv that runs `script`, with `placeholders` substituted as literal words. The
/// script stops at its first failing command, also inside a pipeline.
Strings make_script_command(std::string_view script, const config::Variables& placeholders);

/// Returns a PowerShell script that runs `script` and exits when a program in it fails.
std::string make_strict_powershell(std::string_view script);

}  // namespace cukiln::job
