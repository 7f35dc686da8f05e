// Spares the host compiler and assembler from reading the device code as megabytes of hex.
#pragma once
#include "base/files.h"

namespace cukiln::compile {

/// Moves the `.quad` lines of fatbinary's C file into a binary file beside it, which the C file
/// then takes in with `.incbin`. The object comes out the same. Returns the file's outline: its
/// text without the data and their size. Leaves a file of another shape as it is, and returns "".
std::string embed_as_binary(const fs::path& c_file);

}  // namespace cukiln::compile
