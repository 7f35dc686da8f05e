// Making a build's tests run from a bundle.
#pragma once
#include "build/products.h"
#include "bundle/contents.h"

namespace cukiln::bundle {

/// What a machine calls its Python.
inline constexpr const char* kPython = kWindows ? "python" : "python3";

/// The tests, with each path into the project or the build's folders made to start with kRoot, also
/// in the middle of an argument or a variable. What those paths name is added to `contents`.
/// Programs of the building machine, such as an interpreter, are left to the PATH of the next.
std::vector<build::Test> relocate_tests(const build::Products& products, Contents& contents);

}  // namespace cukiln::bundle
