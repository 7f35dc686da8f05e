// The CUDA libraries that a test needs beyond those that the build's programs link.
#pragma once
#include <optional>

#include "build/products.h"
#include "bundle/contents.h"
#include "plan/plan.h"

namespace cukiln::bundle {

/// Adds what the wheels and the bundled programs link or can open of the test's toolkit, and
/// returns its directory in the bundle. Nothing if there is no need, as when NVIDIA's wheels are
/// among the requirements.
std::optional<fs::path> add_runtime(const config::Config& config, const plan::Job& job,
                                    const plan::Job& test, const build::Products& products,
                                    Contents& contents);

}  // namespace cukiln::bundle
