// Finds paths into the checkout that a bundle cannot relocate, because they are compiled in.
// Through such a path a test can read any file, so no earlier result can be reused for it.
#pragma once
#include "build/products.h"
#include "bundle/contents.h"

namespace cukiln::bundle {

/// Returns each such path, or the macro that supplies it. Paths are relative to the project. The
/// source locations of assertions and debug information are not among them.
Strings find_checkout_paths(const build::Products& products, const Contents& contents);

}  // namespace cukiln::bundle
