#include "device_vector.cuh"
#include "saxpy/saxpy.h"

namespace saxpy {

__global__ void sum_kernel(std::size_t count, const float* x, float* total) {
  __shared__ float partial[kBlockSize];
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  partial[threadIdx.x] = i < count ? x[i] : 0.0f;
  for (unsigned stride = kBlockSize / 2; stride > 0; stride /= 2) {
    __syncthreads();
    if (threadIdx.x < stride) partial[threadIdx.x] += partial[threadIdx.x + stride];
  }
  if (threadIdx.x == 0) atomicAdd(total, partial[0]);
}

float sum(const std::vector<float>& x) {
  if (x.empty()) return 0;
  const DeviceVector device_x(x);
  const DeviceVector total(std::vector<float>(1));
  sum_kernel<<<block_count(x.size()), kBlockSize>>>(x.size(), device_x.data(), total.data());
  check(cudaGetLastError());
  return total.download()[0];
}

}  // namespace saxpy
