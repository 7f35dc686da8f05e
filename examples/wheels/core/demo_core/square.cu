#include <cuda_runtime.h>

__global__ void square(double* value) { *value *= *value; }

extern "C" int demo_built_with() { return CUDART_VERSION / 1000; }

// Returns null, or the text of an error.
extern "C" const char* demo_square(double* value) {
  double* device = nullptr;
  cudaMalloc(&device, sizeof *value);
  cudaMemcpy(device, value, sizeof *value, cudaMemcpyHostToDevice);
  square<<<1, 1>>>(device);
  cudaMemcpy(value, device, sizeof *value, cudaMemcpyDeviceToHost);
  cudaFree(device);
  const cudaError_t status = cudaGetLastError();
  return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}
