// Which Rust toolchain a Cargo build asks for.
#pragma once
#include <optional>
#include <string>

#include "base/files.h"
#include "config/build.h"

namespace cukiln::toolkit {

/// Returns the build's `rust`, or else the channel of the nearest rust-toolchain file at or above
/// `directory`. The channel is empty if that file names none. Returns nullopt if there is no file.
std::optional<std::string> find_rust_channel(const config::Build& build, const fs::path& directory);

}  // namespace cukiln::toolkit
