// `prebuilt`: an earlier run's bundle in place of a build.
#pragma once
#include <optional>

#include "build/build.h"

namespace cukiln::bundle {

/// Nothing unless the build's `prebuilt` names the job's CUDA version. Runs the build's `setup`,
/// which may fetch the bundles, and throws unless exactly one of them is of this build and cell.
std::optional<build::Products> take_prebuilt(const config::Config& config, const plan::Job& job,
                                             std::span<const build::Products> needed,
                                             const project::Sources& sources,
                                             const build::Options& options);

}  // namespace cukiln::bundle
