// The parts of ELF, PE, COFF and `ar` files that lead to GPU code. Every read is checked against
// the end of its bytes, and throws Damaged.
#pragma once
#include <cstdint>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace cukiln::cuda {

using Bytes = std::string_view;

struct Damaged : Error {
  using Error::Error;
};

inline Bytes slice(Bytes bytes, std::uint64_t offset, std::uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) throw Damaged("it ends too soon");
  return bytes.substr(offset, size);
}

/// Little-endian, as is every machine that CUDA runs on.
template <class Number>
Number number_at(Bytes bytes, std::uint64_t offset) {
  Number value{};
  slice(bytes, offset, sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

struct Section {
  std::string_view name;
  Bytes bytes;  ///< Empty for one that takes no room in the file.
};

bool is_elf(Bytes file);
/// Whether a file that starts so can have sections or members.
bool may_be_object(Bytes start);
/// Of a 64-bit ELF file, a PE file or a COFF object; any other has none.
std::vector<Section> sections_of(Bytes file);
/// The objects of a static archive. A thin archive gives their paths alone.
std::vector<Section> members_of(Bytes archive);
/// The names of a cubin's `__global__` functions.
std::vector<std::string_view> entry_symbols(Bytes cubin);

}  // namespace cukiln::cuda
