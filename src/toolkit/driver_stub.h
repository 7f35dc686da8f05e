// A libcuda.so to link against, for toolkits that come without NVIDIA's.
#pragma once
#include <set>
#include <string>

#include "base/files.h"

namespace cukiln::toolkit {

/// The driver's functions, as the headers in a toolkit's include folder name them.
std::set<std::string> driver_functions(const fs::path& include);
/// An ELF library named libcuda.so.1, for the processor of the library `like`. As in NVIDIA's stub,
/// each function returns CUDA_ERROR_STUB_LIBRARY. It is written, not compiled, so that a root is
/// the same whichever machine installs it.
std::string driver_stub(const std::set<std::string>& functions, const fs::path& like);

}  // namespace cukiln::toolkit
