#include <cuda_runtime.h>

__global__ void report_arch(int* arch) {
#ifdef __CUDA_ARCH__
  *arch = __CUDA_ARCH__ / 10;
#endif
}

extern "C" int runtime_version() { return CUDART_VERSION; }

extern "C" int runtime_running_arch(int* arch) {
  int* device_arch = nullptr;
  cudaMalloc(&device_arch, sizeof *arch);
  report_arch<<<1, 1>>>(device_arch);
  cudaMemcpy(arch, device_arch, sizeof *arch, cudaMemcpyDeviceToHost);
  cudaFree(device_arch);
  return cudaGetLastError();
}
