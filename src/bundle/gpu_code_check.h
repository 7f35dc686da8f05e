// Checks that a build made GPU code for its `archs`, which a project can silently override.
#pragma once
#include "build/products.h"
#include "bundle/contents.h"
#include "plan/plan.h"

namespace cukiln::bundle {

/// Throws if the files in `contents` have no code for one of the job's archs. Returns a note that
/// names any further architectures.
std::optional<std::string> check_architectures(const config::Config& config, const plan::Job& job,
                                               const build::Products& products,
                                               const Contents& contents);

}  // namespace cukiln::bundle
