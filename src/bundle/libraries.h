// The shared libraries that a bundle's programs load, and that a bare GPU machine lacks.
#pragma once
#include <map>
#include <span>

#include "bundle/contents.h"
#include "bundle/manifest.h"

namespace cukiln::bundle {

/// By name in the bundle, where the tag is of each RPATH that would win over the bundled libraries.
using Rpaths = std::map<std::string, std::uint64_t>;

/// Adds the libraries of every binary in `contents`, looking for them as the loader would with
/// `search` for LD_LIBRARY_PATH or PATH, and fills in `binaries` and `library_dirs`. The driver and
/// the C library are never added, nor Linux's own C++ runtime or the DLLs of Windows.
Rpaths add_libraries(Contents& contents, std::span<const fs::path> search, Manifest& manifest);

/// The libraries that this one opens by itself, from its own folder.
std::vector<fs::path> companions_of(const fs::path& library);

}  // namespace cukiln::bundle
