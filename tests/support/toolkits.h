// Real CUDA toolkits for tests. cukiln installs each once, from conda-forge, under .dev/.
#pragma once
#include <string>

#include "support/sandbox.h"

namespace cukiln::testing {

/// The version to use where any will do. The others are "12.0" and "13.2".
inline const std::string kCuda = "12.8";

fs::path toolkit_root(const std::string& version = kCuda);
fs::path nvcc(const std::string& version = kCuda);

/// Makes GCC 12, which every toolkit takes, the compiler on PATH. It is for tests that run nvcc
/// themselves: a build by cukiln picks its own.
void fit_host_compiler(platform::Environment& env);

/// Lets cukiln in the sandbox use these versions without installing them; its cache stays its own.
/// The first one's nvcc goes first on the sandbox's PATH, so it is "the installed toolkit".
void share_toolkits(Sandbox& sandbox, const Strings& versions = {kCuda});

}  // namespace cukiln::testing
