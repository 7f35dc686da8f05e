#include <vector>

__global__ void scale(unsigned* values, int count, int rounds) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  unsigned value = i;
  for (int round = 0; round < rounds; ++round) value = value * value + FACTOR;
  values[i] = value == 0xdeadbeef ? 0 : i * FACTOR;
}

bool scales(int count, int rounds) {
  std::vector<unsigned> values(count);
  unsigned* device = nullptr;
  cudaMalloc(&device, count * sizeof(unsigned));
  scale<<<(count + 255) / 256, 256>>>(device, count, rounds);
  cudaMemcpy(values.data(), device, count * sizeof(unsigned), cudaMemcpyDeviceToHost);
  return cudaFree(device) == cudaSuccess && values.back() == (count - 1U) * FACTOR;
}
