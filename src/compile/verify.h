// Checks stored results by compiling again.
#pragma once
#include <cstddef>
#include <functional>
#include <string>

#include "store/store.h"

namespace cukiln::compile {

struct Verification {
  std::string source;
  std::string fault;  ///< Empty if the stored result is right.
};

/// Takes up to `sample` recent compiles that would be hits now, runs the compiler's own steps for
/// each with nothing reused or rewritten, and compares. A wrong output is removed from the store.
/// Changes this process's folder and environment.
void verify_hits(const store::Store& store, std::size_t sample,
                 const std::function<void(const Verification&)>& report);

}  // namespace cukiln::compile
