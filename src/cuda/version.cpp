#include "cuda/version.h"

#include <algorithm>

#include "base/text.h"

namespace cukiln::cuda {

std::optional<Version> Version::parse(std::string_view text) {
  Version version;
  for (const std::string& piece : split(trim(text), '.')) {
    const auto number = parse_number<int>(piece);
    if (!number || piece.starts_with('-')) return std::nullopt;
    version.parts.push_back(*number);
  }
  if (version.parts.empty()) return std::nullopt;
  return version;
}

bool Version::within(const Version& wanted) const {
  for (std::size_t i = 0; i < wanted.parts.size(); ++i) {
    if (part(i) != wanted.parts[i]) return false;
  }
  return true;
}

std::string Version::text() const {
  Strings pieces;
  for (const int number : parts) pieces.push_back(std::to_string(number));
  return join(pieces, ".");
}

std::strong_ordering Version::operator<=>(const Version& other) const {
  for (std::size_t i = 0; i < std::max(parts.size(), other.parts.size()); ++i) {
    if (part(i) != other.part(i)) return part(i) <=> other.part(i);
  }
  return std::strong_ordering::equal;
}

}  // namespace cukiln::cuda
