// A stand-in for libcuda.so.1. FAKE_GPUS says how many GPUs it has; it stops working once the file
// FAKE_BROKEN exists; and only one process at a time can have a large allocation.
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <string>

namespace {
int sticky = 0;
std::uint32_t word = 0;

int launch(const char* kernel) {
  if (std::string(kernel) == "reject") return 1;
  if (sticky == 0 && std::string(kernel) == "fault") sticky = 700;
  return 0;
}

int allocate(std::uint64_t* address, std::size_t size) {
  *address = 4096;
  if (size < (1 << 30)) return sticky;
#ifdef _WIN32
  return 0;
#else
  return flock(open(std::getenv("FAKE_MEMORY"), O_CREAT, 0600), LOCK_EX | LOCK_NB) == 0 ? 0 : 2;
#endif
}

int synchronize() { return sticky; }
int reset() { return sticky = 0; }
int succeed() { return 0; }
}  // namespace

extern "C" {
int cuInit(int) {
  if (access(std::getenv("FAKE_BROKEN"), F_OK) == 0) return 999;
  return std::atoi(std::getenv("FAKE_GPUS")) > 0 ? 0 : 100;
}
int cuDriverGetVersion(int* version) { return *version = 13000, 0; }
int cuDeviceGetCount(int* count) { return *count = std::atoi(std::getenv("FAKE_GPUS")), 0; }
int cuDeviceGet(int* device, int ordinal) { return *device = ordinal, 0; }
int cuDeviceGetName(char* name, int, int) {
  return std::strcpy(name, std::getenv("FAKE_MODEL")), 0;
}
int cuDeviceGetAttribute(int* value, int which, int) { return *value = which == 75 ? 9 : 0, 0; }
int cuDevicePrimaryCtxRetain(void**, int) { return 0; }
int cuDevicePrimaryCtxRelease_v2(int) { return 0; }
int cuCtxSetCurrent(void*) { return 0; }
int cuMemGetInfo_v2(std::size_t* free, std::size_t* total) { return *free = *total = 8ULL << 30, 0; }
int cuMemAlloc_v2(std::uint64_t* address, std::size_t size) { return allocate(address, size); }
int cuMemsetD32_v2(std::uint64_t, std::uint32_t value, std::size_t) { return word = value, 0; }
int cuMemcpyDtoH_v2(std::uint32_t* to, std::uint64_t, std::size_t) { return *to = word, 0; }
int cuModuleLoadData(void**, const char*) { return 0; }
int cuModuleGetFunction(void**, void*, const char*) { return 0; }
int cuLaunchKernel() { return word = 0xC0FFEE, 0; }
int cuLaunchKernelEx(const char* kernel) { return launch(kernel); }
int cuCtxSynchronize() { return synchronize(); }
int cuMemsetD16_v2() { return 0; }
int cuMemcpyBatchAsync_v2_ptsz() { return 0; }

int nvmlInit_v2() { return 0; }
int nvmlSystemGetDriverVersion(char* text, unsigned) { return std::strcpy(text, "580.65.06"), 0; }

int cuGetProcAddress_v2(const char* name, void** function) {
  const std::string wanted = name;
  *function = wanted == "cuLaunchKernel"     ? reinterpret_cast<void*>(launch)
              : wanted == "cuMemAlloc"       ? reinterpret_cast<void*>(allocate)
              : wanted == "cuDevicePrimaryCtxReset" ? reinterpret_cast<void*>(reset)
              : wanted == "cuCtxSynchronize" ? reinterpret_cast<void*>(synchronize)
                                             : reinterpret_cast<void*>(succeed);
  return 0;
}
}
