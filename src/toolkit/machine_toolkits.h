// Keeps a test for one CUDA version from using another version that its machine has.
#pragma once
#include <set>
#include <string>

#include "toolkit/toolkit.h"

namespace cukiln::toolkit {

/// Removes from `environment` the variables and PATH entries that select a toolkit of another
/// release than `cuda`. Returns the file names of the CUDA libraries that the loader can still find
/// outside the toolkits of that release.
std::set<std::string> hide_other_toolkits(const std::string& cuda,
                                          platform::Environment& environment);

}  // namespace cukiln::toolkit
