// Regular expressions that are safe on megabytes of text.
#pragma once
#include <memory>
#include <string>
#include <string_view>

namespace cukiln {

class Pattern {
 public:
  /// Perl's syntax. Throws Error if it is malformed.
  explicit Pattern(const std::string& text);
  /// CMake's syntax: no counts or classes, and ^ and $ match only at the ends of the whole text.
  static Pattern cmake(std::string_view text);

  /// `piece` may be a part of a longer text, whose start or end is then elsewhere.
  [[nodiscard]] bool found_in(std::string_view piece, bool at_start = true,
                              bool at_end = true) const;

 private:
  struct Compiled;
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace cukiln
