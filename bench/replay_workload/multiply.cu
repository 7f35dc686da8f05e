#include "tiles.cuh"

template <int kTile>
__global__ void multiply_tiles(Tensor a, Tensor b, Tensor product) {
  const int row = blockIdx.y * kTile;
  const int column = (blockIdx.x * blockDim.x + threadIdx.x) * kTile;
  Tile<kTile, kTile> sum{};
  for (int depth = 0; depth < a.columns; depth += 4) {
    Tile<kTile, 4> left;
    Tile<4, kTile> right;
    left.load(a, row, depth);
    right.load(b, depth, column);
#pragma unroll
    for (int i = 0; i < kTile * kTile * 4; ++i) {
      const int r = i / 4 / kTile, c = i / 4 % kTile;
      sum.values[r][c] += left.values[r][i % 4] * right.values[i % 4][c];
    }
  }
  sum.store(product, row, column);
}

template <int... kTiles>
static void launch(const Tensor& a, const Tensor& b, Tensor& product, int tile,
                   std::integer_sequence<int, kTiles...>) {
  void (*const kernels[])(Tensor, Tensor, Tensor) = {multiply_tiles<kTiles + 1>...};
  kernels[tile - 1]<<<dim3(blocks_for(b.columns, 32 * tile), blocks_for(a.rows, tile)), 32>>>(
      a, b, product);
}

Status multiply(const Tensor& a, const Tensor& b, Tensor& product, int tile) {
  if (a.columns != b.rows || tile < 1 || tile > 12) return Status::kBadShape;
  launch(a, b, product, tile, std::make_integer_sequence<int, 12>());
  return Status::kOk;
}
