#include "platform/allocation.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>

namespace cukiln::platform {

void* allocate_on_large_pages(std::size_t size) {
  constexpr std::size_t kPage = 2 << 20;
  if (size < kPage) return std::malloc(size);
  size = (size + kPage - 1) / kPage * kPage;
  void* memory = std::aligned_alloc(kPage, size);
  if (memory != nullptr) madvise(memory, size, MADV_HUGEPAGE);
  return memory;
}

void fault_in(void* start, std::size_t size) {
  constexpr int kPopulateWrite = 23;  // Newer than our headers. Linux before 5.14 just refuses it.
  const std::size_t lead = reinterpret_cast<std::uintptr_t>(start) % getpagesize();
  madvise(static_cast<char*>(start) - lead, lead + size, kPopulateWrite);
}

void release_large_blocks() { mallopt(M_MMAP_THRESHOLD, 1 << 20); }

}  // namespace cukiln::platform
