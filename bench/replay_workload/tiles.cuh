#pragma once
#include <cstdio>
#include <utility>

#include "api.h"

constexpr float kEpsilon = 1e-6f;

inline int blocks_for(int size, int per_block) {
  if (per_block <= 0) return 0;
  return (size + per_block - 1) / per_block;
}

template <int kRows, int kColumns>
struct Tile {
  float values[kRows][kColumns];

  __device__ void load(const Tensor& from, int row, int column) {
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
#pragma unroll
      for (int j = 0; j < kColumns; ++j) {
        const bool inside = row + i < from.rows && column + j < from.columns;
        values[i][j] = inside ? from.data[(row + i) * from.columns + column + j] : 0;
      }
    }
  }

  __device__ void store(Tensor& to, int row, int column) const {
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
#pragma unroll
      for (int j = 0; j < kColumns; ++j) {
        if (row + i < to.rows && column + j < to.columns)
          to.data[(row + i) * to.columns + column + j] = values[i][j];
      }
    }
  }
};
