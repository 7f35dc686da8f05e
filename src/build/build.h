// Running one build job or check.
#pragma once
#include <span>

#include "build/products.h"
#include "build/session.h"

namespace cukiln::build {

/// Returns the outputs, wheels, library directories and inputs that a build inherits from those
/// that it needs.
Products inherit(std::span<const Products> needed);

/// `needed` is what the builds that this one needs made. Throws if the build fails.
Products run_build(const config::Config& config, const plan::Job& job,
                   std::span<const Products> needed, const project::Sources& sources,
                   const Options& options);

/// Makes one wheel from those of `parts`, which are of different CUDA majors.
Products run_merge(const config::Config& config, const plan::Job& job,
                   std::span<const Products> parts, const project::Sources& sources);

/// Returns the check's inputs that are not sources. Throws if it fails.
project::InputStates run_check(const config::Config& config, const plan::Job& job,
                               const project::Sources& sources, const Options& options);

}  // namespace cukiln::build
