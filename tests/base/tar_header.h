// For archives that no program would write.
#pragma once
#include <cstdint>
#include <string>

#include "base/text.h"

namespace cukiln::testing {

/// The 512 bytes in front of a file's content.
inline std::string tar_header(std::string_view name, std::uint64_t size) {
  std::string header(512, '\0');
  header.replace(0, name.size(), name).replace(100, 7, "0000644");
  header[124] = '\x80';  // The size is in base 256.
  for (int i = 0; i < 8; ++i) header[135 - i] = static_cast<char>(size >> (8 * i));
  header.replace(148, 9, "        0").replace(257, 7, "ustar  ");
  int sum = 0;
  for (const unsigned char byte : header) sum += byte;
  return header.replace(148, 6, fmt("{:06o}", sum));
}

}  // namespace cukiln::testing
