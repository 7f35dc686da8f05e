#include "tiles.cuh"

template <int kWidth>
__global__ void normalise_rows(Tensor tensor) {
  Tile<1, kWidth> part;
  part.load(tensor, blockIdx.x, threadIdx.x * kWidth);
  float squares = 0;
#pragma unroll
  for (const float value : part.values[0]) squares += value * value;
  for (int offset = 16; offset > 0; offset /= 2) squares += __shfl_xor_sync(~0U, squares, offset);
#pragma unroll
  for (float& value : part.values[0]) value = tanhf(value / sqrtf(squares + kEpsilon));
  part.store(tensor, blockIdx.x, threadIdx.x * kWidth);
}

template <int... kWidths>
static void launch(Tensor& tensor, int width, std::integer_sequence<int, kWidths...>) {
  void (*const kernels[])(Tensor) = {normalise_rows<kWidths + 1>...};
  kernels[width - 1]<<<tensor.rows, 32>>>(tensor);
}

Status normalise(Tensor& tensor, int width) {
  if (width < 1 || width > 24) return Status::kBadShape;
  launch(tensor, width, std::make_integer_sequence<int, 24>());
  return Status::kOk;
}
