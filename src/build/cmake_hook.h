// The CMake script that cukiln slips into a project's first project() call.
#pragma once
#include "build/session.h"

namespace cukiln::build {

/// Writes the script, and returns the arguments that make CMake read it and use the toolkit.
Strings cmake_hook_arguments(Session& session);
/// What the script did in a build tree that a user should know.
Strings cmake_hook_notes(const fs::path& tree);
/// On Windows, keeps a CMake that another tool starts from choosing Visual Studio's generator,
/// which ignores compiler launchers.
void prefer_ninja(Session& session);

}  // namespace cukiln::build
