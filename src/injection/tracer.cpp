// Loaded by the driver through CUDA_INJECTION64_PATH. It records each kernel launch and its time,
// with the CUPTI library that CUKILN_CUPTI names.
//
// It includes no CUDA header: the little that it uses of CUPTI has not changed since CUDA 9.
#include <dlfcn.h>

#include <cstddef>
#include <cstdint>

#include "injection/record.h"

namespace cukiln::injection {
namespace {

constexpr int kConcurrentKernel = 10;
constexpr std::size_t kBufferSize = std::size_t{1} << 22;

/// What CUpti_ActivityKernel4 and all its successors begin with.
struct KernelActivity {
  std::uint32_t kind;
  std::uint32_t configuration[3];
  std::uint64_t start;
  std::uint64_t end;
  std::uint64_t geometry[9];
  const char* name;
};
static_assert(offsetof(KernelActivity, name) == 104);

void* cupti = nullptr;

template <class... Arguments>
int call(const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(cupti, name));
  return function != nullptr ? function(arguments...) : -1;
}

void give_buffer(void** buffer, std::size_t* size, std::size_t* most_records) {
  *buffer = std::malloc(kBufferSize);
  *size = *buffer != nullptr ? kBufferSize : 0;
  *most_records = 0;
}

void take_buffer(void* /*context*/, std::uint32_t /*stream*/, void* buffer, std::size_t /*size*/,
                 std::size_t used) {
  // One write for the whole buffer, since a test may launch millions of kernels.
  char* text = nullptr;
  std::size_t size = 0;
  if (std::FILE* lines = open_memstream(&text, &size)) {
    for (KernelActivity* activity = nullptr;
         call("cuptiActivityGetNextRecord", buffer, used, &activity) == 0;) {
      if (activity->kind != kConcurrentKernel || activity->name == nullptr) continue;
      std::fprintf(lines, "kernel %zu %s\n", activity->end - activity->start, activity->name);
    }
    std::fclose(lines);
    record("%s", text);
    std::free(text);
  }
  std::free(buffer);
}

void trace_kernels(const char* library) {
  cupti = dlopen(library, RTLD_NOW);
  if (cupti == nullptr) return record("untraced %s\n", dlerror());
  int error = call("cuptiActivityRegisterCallbacks", give_buffer, take_buffer);
  if (error == 0) error = call("cuptiActivityEnable", kConcurrentKernel);
  if (error != 0) {
    const char* name = "an unknown error";
    call("cuptiGetResultString", error, &name);
    return record("untraced %s\n", name);
  }
  std::atexit([] { call("cuptiActivityFlushAll", 1); });
}

}  // namespace

extern "C" [[gnu::visibility("default")]] int InitializeInjection() {
  if (const char* library = std::getenv("CUKILN_CUPTI")) trace_kernels(library);
  return 1;
}

}  // namespace cukiln::injection
