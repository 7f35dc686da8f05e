// A first cukiln.toml, from a look at the project.
#pragma once
#include <optional>
#include <string>

#include "base/files.h"
#include "base/text.h"
#include "cuda/compat.h"
#include "toolkit/sources.h"

namespace cukiln::init {

/// What the config should work on.
struct Machine {
  std::vector<toolkit::Installed> toolkits;  ///< The preferred first.
  std::optional<cuda::Arch> gpu;
  std::optional<cuda::Driver> driver;
};

struct Proposal {
  std::string found;  ///< "a CMake project in cpp".
  std::string text;
  Strings notes;  ///< What the user has to do or to know.
};

/// "cmake", "cargo", "python" and "make".
Strings kinds();

/// `kind` is one of `kinds`, or empty for the likeliest. Throws if there is no such project in
/// `folder` or one level below it.
Proposal propose(const fs::path& folder, const std::string& kind, const Machine& machine);

}  // namespace cukiln::init
