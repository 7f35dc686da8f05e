// Reading the fixed records of a binary file.
#pragma once
#include <cstdint>
#include <fstream>
#include <string>

namespace cukiln::bundle {

/// Zero past the end of the file, which also leaves the stream failed.
template <class Value>
Value read_at(std::ifstream& in, std::uint64_t offset) {
  Value value{};
  in.seekg(static_cast<std::streamoff>(offset)).read(reinterpret_cast<char*>(&value), sizeof value);
  return in ? value : Value{};
}

inline std::string text_at(std::ifstream& in, std::uint64_t offset) {
  std::string text;
  std::getline(in.seekg(static_cast<std::streamoff>(offset)), text, '\0');
  return text;
}

}  // namespace cukiln::bundle
