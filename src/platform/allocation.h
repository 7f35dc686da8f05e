// Steering the C library's allocator.
#pragma once
#include <cstddef>

namespace cukiln::platform {

/// As malloc, on large pages if the system gives them without a privilege. For memory that is read
/// all over, where address translation is a large part of the time.
void* allocate_on_large_pages(std::size_t size);
/// Asks for the pages of fresh memory all at once, which is quicker than a fault for each.
void fault_in(void* start, std::size_t size);
/// From now on a large block goes back to the system when it is freed. Otherwise each thread keeps
/// the most that it ever had.
void release_large_blocks();

}  // namespace cukiln::platform
