// What builds need to know about the machine that they run on.
#pragma once
#include <optional>
#include <string>
#include <vector>

#include "base/files.h"

namespace cukiln::platform {

/// Text that changes whenever the file does. Follows links; empty if there is no such file.
std::string change_stamp(const fs::path& file);
/// The files that stdout and stderr are redirected to.
std::vector<fs::path> own_output_files();
bool has_gpu_driver();
/// Where the loader finds a shared library when nothing else guides it.
std::optional<fs::path> find_system_library(const std::string& name);

}  // namespace cukiln::platform
