// Running independent pieces of work side by side.
#pragma once
#include <cstddef>
#include <functional>

namespace cukiln {

/// Calls `work` for each index below `count`, in order, on up to `threads` threads. After a call
/// throws, no more start, and the first exception is thrown again once the others have ended.
void parallel_for(std::size_t count, std::size_t threads,
                  const std::function<void(std::size_t)>& work);

}  // namespace cukiln
