#include "platform/allocation.h"

#include <cstdlib>

namespace cukiln::platform {

void* allocate_on_large_pages(std::size_t size) { return std::malloc(size); }

void fault_in(void* /*start*/, std::size_t /*size*/) {}  // Windows has no such call.

void release_large_blocks() {}  // The heap of Windows always does.

}  // namespace cukiln::platform
