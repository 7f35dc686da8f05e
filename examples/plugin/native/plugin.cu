// The CUDA provider of tinyrt. Each function that returns a status gives 0 for success.
#include <cuda_runtime.h>

__global__ void relu(float* values, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) values[i] = fmaxf(values[i], 0.0f);
}

extern "C" const char* tinyrt_provider_name() { return "cuda"; }

extern "C" int tinyrt_relu(float* values, int count) {
  const size_t bytes = count * sizeof *values;
  float* device = nullptr;
  if (const cudaError_t status = cudaMalloc(&device, bytes)) return status;
  cudaMemcpy(device, values, bytes, cudaMemcpyHostToDevice);
  relu<<<count / 256 + 1, 256>>>(device, count);
  cudaMemcpy(values, device, bytes, cudaMemcpyDeviceToHost);
  cudaFree(device);
  return cudaGetLastError();
}
