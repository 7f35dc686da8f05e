// Names that differ between equal compiles, such as the checkout's path, and what stands for them
// in keys and entries.
#pragma once
#include <string>
#include <string_view>
#include <vector>

namespace cukiln::compile {

/// Whether the `length` bytes of `text` at `offset` are a whole path, or a directory that one
/// starts with.
bool is_whole_path(std::string_view text, std::size_t offset, std::size_t length);

class Aliases {
 public:
  /// No token may start with another. Where two names match, the longer wins, then the earlier.
  void add(std::string name, std::string token);

  /// Replaces each name where it is a whole path, or the folder that one starts with.
  [[nodiscard]] std::string encode(std::string_view text) const;
  [[nodiscard]] std::string decode(std::string_view text) const;

 private:
  struct Alias {
    std::string name;
    std::string token;
  };
  std::vector<Alias> aliases_;
};

}  // namespace cukiln::compile
