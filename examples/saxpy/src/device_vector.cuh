#pragma once
#include <cuda_runtime.h>

#include <stdexcept>
#include <vector>

namespace saxpy {

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

class DeviceVector {
 public:
  explicit DeviceVector(const std::vector<float>& host) : size_(host.size()) {
    check(cudaMalloc(&data_, size_ * sizeof(float)));
    check(cudaMemcpy(data_, host.data(), size_ * sizeof(float), cudaMemcpyHostToDevice));
  }
  DeviceVector(const DeviceVector&) = delete;
  DeviceVector& operator=(const DeviceVector&) = delete;
  ~DeviceVector() { cudaFree(data_); }

  float* data() const { return data_; }

  std::vector<float> download() const {
    std::vector<float> host(size_);
    check(cudaMemcpy(host.data(), data_, size_ * sizeof(float), cudaMemcpyDeviceToHost));
    return host;
  }

 private:
  float* data_ = nullptr;
  std::size_t size_;
};

}  // namespace saxpy
