#include <cuda_runtime.h>

#include <cstdint>

constexpr std::uint64_t kModulus = (1ULL << 31) - 1;

__global__ void multiply(std::uint32_t* left, const std::uint32_t* right, std::size_t count) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) left[i] = std::uint64_t{left[i]} * right[i] % kModulus;
}

extern "C" int field_multiply(std::uint32_t* left, const std::uint32_t* right, std::size_t count) {
  const std::size_t bytes = count * sizeof *left;
  std::uint32_t* both = nullptr;
  if (const cudaError_t status = cudaMalloc(&both, 2 * bytes)) return status;
  cudaMemcpy(both, left, bytes, cudaMemcpyHostToDevice);
  cudaMemcpy(both + count, right, bytes, cudaMemcpyHostToDevice);
  multiply<<<count / 256 + 1, 256>>>(both, both + count, count);
  cudaMemcpy(left, both, bytes, cudaMemcpyDeviceToHost);
  cudaFree(both);
  return cudaGetLastError();
}
