// A project's own files, and the words in them.
#pragma once
#include <set>
#include <string>
#include <string_view>

#include "base/files.h"
#include "base/pattern.h"
#include "base/text.h"

namespace cukiln::init {

class Project {
 public:
  /// Leaves out hidden folders, build trees, virtual environments and other projects' code.
  explicit Project(fs::path folder);

  [[nodiscard]] const fs::path& folder() const { return folder_; }
  [[nodiscard]] bool has(const std::string& file) const;
  /// The files whose relative path fits a regular expression, those nearest the top first.
  [[nodiscard]] Strings files(const std::string& pattern) const;
  /// Empty if there is no such file, or if it is too large to be one that people write.
  [[nodiscard]] std::string read(const std::string& file) const;
  /// The text of all `files(pattern)`.
  [[nodiscard]] std::string read_all(const std::string& pattern) const;

 private:
  fs::path folder_;
  Strings files_;
};

/// Whether a regular expression fits somewhere in the text.
inline bool fits(std::string_view text, const std::string& pattern) {
  return Pattern(pattern).found_in(text);
}
/// The runs of text between any of the `separators`.
Strings words_of(std::string_view text, std::string_view separators = " \t\r\n");
/// Without what follows a `#` on each line, outside double quotes.
std::string without_comments(std::string_view text);
/// Whether a program's name says that it is a test.
bool is_test_name(const std::string& name);

}  // namespace cukiln::init
