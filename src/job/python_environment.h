// The virtual environment of a build or check that names a Python.
#pragma once
#include "platform/system.h"

namespace cukiln::job {

/// Makes `environment` use the virtual environment in `directory`.
void activate_python_environment(const fs::path& directory, platform::Environment& environment);

/// Whether a virtual environment can import the packages of its base interpreter.
enum class BasePackages { kHidden, kVisible };

/// Makes `directory` a virtual environment of `interpreter` that contains only pip. An earlier one
/// is kept unless a package was installed in it or removed from it.
void reset_python_environment(const fs::path& interpreter, const fs::path& directory,
                              BasePackages base_packages);

}  // namespace cukiln::job
