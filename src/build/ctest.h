// CTest's list of tests.
#pragma once
#include <string_view>
#include <vector>

#include "build/products.h"

namespace cukiln::build {

/// From the output of `ctest --show-only=json-v1`. Simple uses of `cmake -E` are rewritten, so
/// that the machine that runs them needs no CMake.
std::vector<Test> parse_ctest_listing(std::string_view text, const fs::path& tree);

}  // namespace cukiln::build
