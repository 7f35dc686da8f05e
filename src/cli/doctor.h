// `cukiln doctor`.
#pragma once

namespace cukiln::cli {

/// Prints what this machine can build and run, and the cure for what it cannot.
int doctor();

}  // namespace cukiln::cli
