// Dotted version numbers, of toolkits, their parts, drivers and tools.
#pragma once
#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cukiln::cuda {

struct Version {
  std::vector<int> parts;

  /// From "13", "12.8" or "13.1.0.3".
  static std::optional<Version> parse(std::string_view text);
  /// Missing parts are 0.
  [[nodiscard]] int part(std::size_t index) const {
    return index < parts.size() ? parts[index] : 0;
  }
  [[nodiscard]] int major() const { return part(0); }
  [[nodiscard]] int minor() const { return part(1); }
  /// Major and minor alone.
  [[nodiscard]] Version release() const { return {{major(), minor()}}; }
  /// Whether this is one of the versions meant by `wanted`: 12.8.1 is within 12.8 and within 12.
  [[nodiscard]] bool within(const Version& wanted) const;
  [[nodiscard]] std::string text() const;

  /// 12.8 equals 12.8.0.
  std::strong_ordering operator<=>(const Version& other) const;
  bool operator==(const Version& other) const { return (*this <=> other) == 0; }
};

}  // namespace cukiln::cuda
