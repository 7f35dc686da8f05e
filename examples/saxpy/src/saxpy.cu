#include "device_vector.cuh"
#include "saxpy/saxpy.h"

namespace saxpy {

__global__ void saxpy_kernel(std::size_t count, float a, const float* x, float* y) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) y[i] = a * x[i] + y[i];
}

unsigned block_count(std::size_t count) { return (count + kBlockSize - 1) / kBlockSize; }

std::vector<float> saxpy(float a, const std::vector<float>& x, const std::vector<float>& y) {
  if (x.size() != y.size()) throw std::invalid_argument("x and y differ in size");
  if (x.empty()) return {};
  const DeviceVector device_x(x);
  const DeviceVector device_y(y);
  saxpy_kernel<<<block_count(x.size()), kBlockSize>>>(x.size(), a, device_x.data(),
                                                      device_y.data());
  check(cudaGetLastError());
  return device_y.download();
}

}  // namespace saxpy
