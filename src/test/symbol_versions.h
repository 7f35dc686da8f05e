// Checks that this machine's C and C++ libraries are new enough for a bundle's programs.
#pragma once
#include "runner/session.h"

namespace cukiln::test {

/// Throws BrokenRunner if a binary of the bundle needs a symbol version of glibc, libstdc++ or
/// libgcc_s that neither the bundle nor this machine provides. Requires a prepared `session`.
void check_symbol_versions(const runner::Session& session);

}  // namespace cukiln::test
