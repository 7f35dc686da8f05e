// fs::path on Windows. The standard one holds UTF-16, spells itself with backslashes, compares with
// case and, in MinGW, does not know network shares. This one has the same interface, but holds
// UTF-8 with forward slashes, so that the rest of cukiln treats paths alike on every system.
#pragma once
#include <compare>
#include <concepts>
#include <cstddef>
#include <iosfwd>
#include <string>
#include <string_view>

namespace cukiln::fs {

/// Ignores case as Windows does, and puts `/` before all else.
std::weak_ordering compare_names(std::string_view left, std::string_view right);

struct CaselessLess {
  using is_transparent = void;
  bool operator()(std::string_view left, std::string_view right) const {
    return compare_names(left, right) < 0;
  }
};

class path {
 public:
  using value_type = char;
  using string_type = std::string;
  class iterator;
  using const_iterator = iterator;

  path() = default;
  /// Takes either slash, and drops the prefix `\\?\`.
  path(std::string&& text);
  template <class Text>
    requires(std::same_as<Text, std::string> || std::same_as<Text, std::string_view> ||
             std::convertible_to<const Text&, const char*>)
  path(const Text& text) : path(std::string(text)) {}

  operator std::string() const { return text_; }
  [[nodiscard]] const std::string& native() const { return text_; }
  [[nodiscard]] std::string string() const { return text_; }
  [[nodiscard]] std::string generic_string() const { return text_; }
  [[nodiscard]] const char* c_str() const { return text_.c_str(); }
  [[nodiscard]] bool empty() const { return text_.empty(); }
  void clear() { text_.clear(); }

  /// "C:" or "//server/share".
  [[nodiscard]] path root_name() const;
  [[nodiscard]] path root_path() const;
  [[nodiscard]] path relative_path() const;
  [[nodiscard]] path parent_path() const;
  [[nodiscard]] path filename() const;
  [[nodiscard]] path stem() const;
  [[nodiscard]] path extension() const;
  [[nodiscard]] bool has_root_path() const { return !root_path().empty(); }
  [[nodiscard]] bool has_relative_path() const { return !relative_path().empty(); }
  [[nodiscard]] bool has_parent_path() const { return !parent_path().empty(); }
  [[nodiscard]] bool has_filename() const { return !filename().empty(); }
  [[nodiscard]] bool has_extension() const { return !extension().empty(); }
  [[nodiscard]] bool is_absolute() const;
  [[nodiscard]] bool is_relative() const { return !is_absolute(); }
  [[nodiscard]] path lexically_normal() const;
  [[nodiscard]] path lexically_relative(const path& base) const;
  [[nodiscard]] path lexically_proximate(const path& base) const;
  [[nodiscard]] iterator begin() const;
  [[nodiscard]] iterator end() const;

  path& operator/=(const path& rest);
  path& operator+=(const path& rest);
  path& replace_filename(const path& name);
  path& replace_extension(const path& extension = {});

  friend path operator/(path left, const path& right) { return left /= right; }
  friend bool operator==(const path& left, const path& right) { return (left <=> right) == 0; }
  friend std::weak_ordering operator<=>(const path& left, const path& right) {
    return compare_names(left.text_, right.text_);
  }
  friend std::ostream& operator<<(std::ostream& stream, const path& self) {
    return self.print(stream);
  }

 private:
  std::ostream& print(std::ostream& stream) const;
  std::string text_;
};

/// The root name, the root folder, each name, and an empty one after a final slash.
class path::iterator {
 public:
  using value_type = path;
  using difference_type = std::ptrdiff_t;

  iterator() = default;
  iterator(const path* whole, std::size_t at);
  path operator*() const { return part_; }
  const path* operator->() const { return &part_; }
  iterator& operator++();
  iterator operator++(int) {
    iterator before = *this;
    ++*this;
    return before;
  }
  bool operator==(const iterator& other) const { return at_ == other.at_; }

 private:
  const path* whole_ = nullptr;
  std::size_t at_ = std::string::npos;
  path part_;
};

}  // namespace cukiln::fs
