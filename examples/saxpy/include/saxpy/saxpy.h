#pragma once
#include <cstddef>
#include <vector>

namespace saxpy {

inline constexpr unsigned kBlockSize = 256;

/// The blocks that give each of `count` elements a thread.
unsigned block_count(std::size_t count);

/// a * x + y, on the GPU. Throws std::invalid_argument if the sizes differ.
std::vector<float> saxpy(float a, const std::vector<float>& x, const std::vector<float>& y);

/// The sum of the elements, on the GPU.
float sum(const std::vector<float>& x);

}  // namespace saxpy
