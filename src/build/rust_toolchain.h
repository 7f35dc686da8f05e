// Getting the Rust that a build names, in its table or in a rust-toolchain file.
#pragma once
#include "build/session.h"

namespace cukiln::build {

/// Makes `cargo` on the session's PATH that toolchain's: rustup's, this machine's or conda-forge's.
void choose_rust(Session& session, const config::Build& table);

}  // namespace cukiln::build
