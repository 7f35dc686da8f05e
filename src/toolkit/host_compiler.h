// Finding a host compiler that a toolkit accepts.
#pragma once
#include <optional>
#include <span>
#include <string>

#include "toolkit/toolkit.h"

namespace cukiln::toolkit {

/// The newest GCC that the toolkit's own crt/host_config.h lets through.
std::optional<int> newest_gcc_for(const fs::path& root);
/// Nothing if it does not run, or is not GCC.
std::optional<int> gcc_major(const fs::path& compiler);

/// The first of `toolsets` that the toolkit takes. Throws, naming what would fit, if there is none.
platform::Toolset choose_toolset(const Toolkit& toolkit,
                                 std::span<const platform::Toolset> toolsets);

/// The toolkit, with a `host_compiler` or `toolset` if the one that nvcc would take does not fit.
/// It is from this machine or from conda-forge. Throws, naming what would fit, if there is none.
Toolkit choose_host_compiler(Toolkit toolkit, const Request& request);

/// Sets the variables that select the toolkit's `host_compiler`, if it has one.
void apply_host_compiler(const Toolkit& toolkit, platform::Environment& environment);

/// Whether a build gives nvcc the compiler of its host-only code, so that an older GCC must replace
/// the default one for both. `setting` is CUKILN_REPLACE_GCC, which decides unless it is empty.
/// Otherwise `command` and the top-level build files in `directory` are searched.
bool needs_replaced_gcc(const std::string& setting, const std::string& command,
                        const fs::path& directory);

}  // namespace cukiln::toolkit
