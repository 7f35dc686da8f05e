// Looking inside one image of a fatbin.
#pragma once
#include <string>

#include "cuda/fatbin.h"
#include "cuda/object_file.h"

namespace cukiln::cuda {

struct Payload {
  Image::Kind kind;
  Image::Compression compression;
  Bytes stored;
  std::uint64_t size;  ///< Once it is unpacked.
};

/// At least its first `size` bytes, or all that it has; none if that takes unpacking it whole.
std::string start_of(const Payload& payload, std::size_t size);
/// The `__global__` functions of a cubin or of PTX.
Strings kernels_in(const Payload& payload);
/// Whether it is certain to define no function and no variable.
bool is_empty(const Payload& payload);

}  // namespace cukiln::cuda
