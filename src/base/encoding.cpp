#include "base/encoding.h"

#include <filesystem>

#include "base/text.h"

namespace cukiln {
namespace {

std::string from_utf16(std::string_view bytes) {
  const std::size_t low = bytes[0] == '\xFF' ? 0 : 1;
  std::u16string units;
  for (std::size_t at = 2; at + 1 < bytes.size(); at += 2) {
    units += static_cast<char16_t>(static_cast<unsigned char>(bytes[at + low]) |
                                   static_cast<unsigned char>(bytes[at + 1 - low]) << 8);
  }
  const std::u8string text = std::filesystem::path(units).u8string();
  return {text.begin(), text.end()};
}

}  // namespace

std::optional<std::string> plain_text(std::string bytes) {
  try {
    if (starts_with_any(bytes, {"\xFF\xFE", "\xFE\xFF"})) bytes = from_utf16(bytes);
  } catch (const std::system_error&) {
    return std::nullopt;
  }
  std::size_t marks = 0;
  while (bytes.compare(marks, 3, "\xEF\xBB\xBF") == 0) marks += 3;
  bytes.erase(0, marks);
  if (bytes.contains('\r')) bytes = replace_all(replace_all(bytes, "\r\n", "\n"), "\r", "\n");
  return bytes;
}

}  // namespace cukiln
