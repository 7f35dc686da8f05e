// The system's C library.
#pragma once
#include <string>

namespace cukiln::platform {

/// "2.36"; "0" on Windows.
std::string glibc_version();

}  // namespace cukiln::platform
