// The host interface of a small tensor library, which every kernel file includes.
#pragma once
#include <cstddef>

enum class Status { kOk, kBadShape };

struct Tensor {
  float* data;
  int rows;
  int columns;
};

int rank(const Tensor& tensor);
Status multiply(const Tensor& a, const Tensor& b, Tensor& product, int tile);
Status normalise(Tensor& tensor, int width);
