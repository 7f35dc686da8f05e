// `builder = "cibuildwheel"`.
#pragma once
#include "build/session.h"

namespace cukiln::build {

/// Sets the variables by which cibuildwheel builds the session's cell. On Linux it builds in a
/// container, which gets the toolkit and the cache at their own paths. `pins` is a constraints
/// file, or empty.
void steer_cibuildwheel(Session& session, const config::Build& table, const fs::path& pins);

}  // namespace cukiln::build
