// A preprocessor's output, cut at its line markers.
#pragma once
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "compile/setting.h"

namespace cukiln::compile {

/// A marker, and the text up to the next. Views point into the preprocessed text.
struct Segment {
  std::string_view file;
  std::uint32_t first_line = 0;
  bool enters = false;
  bool returns = false;
  std::string_view system_flags;  ///< "", " 3" or " 3 4".
  bool library = false;  ///< From a system header or the toolkit, which edits do not touch.
  std::string_view body;
};

struct IncludedFile {
  std::string path;
  bool system = false;
};

class Preprocessed {
 public:
  /// Throws Uncacheable at a marker that it cannot read, or at text that names a file for the
  /// assembler to read.
  Preprocessed(std::string_view text, const Setting& setting);

  [[nodiscard]] const std::vector<Segment>& segments() const { return segments_; }
  /// The source, then each header as it was entered, with repeats.
  [[nodiscard]] std::vector<IncludedFile> files() const;
  /// Whether code can learn the line, column or file of a place in the project.
  [[nodiscard]] bool asks_for_positions() const;
  /// The files that open an anonymous namespace. Its members become global symbols, which only the
  /// module id distinguishes.
  [[nodiscard]] std::vector<std::string_view> find_anonymous_namespaces() const;
  /// Returns the files that read a function's signature, other than for an assertion's message.
  /// clang spells a lambda or an unnamed type there by its position.
  [[nodiscard]] std::vector<std::string_view> find_signature_reads() const;
  /// Whether a line starts with `module` or `import`, or with `export` and one of them.
  [[nodiscard]] bool has_module_directive() const;
  /// The strings that have the format of __DATE__, __TIME__ or __TIMESTAMP__.
  [[nodiscard]] std::set<std::string> find_clock_strings() const;
  /// The files that line markers name, including those that only #line does.
  [[nodiscard]] std::set<std::string> get_marker_files() const;
  /// The roots that the code itself spells out, as __FILE__ does.
  [[nodiscard]] FactNames roots_in_code(const Setting& setting) const;

 private:
  /// The segment whose body holds this offset; null for a marker.
  [[nodiscard]] const Segment* segment_at(std::size_t offset) const;
  template <class Predicate>
  [[nodiscard]] bool any_use(std::string_view wanted, Predicate predicate) const;

  std::string_view text_;
  std::vector<Segment> segments_;
};

/// The length of the line that `text` starts with, newline included. A raw string literal does not
/// end a line, whatever it holds.
std::size_t line_length(std::string_view text);

/// The offset just after the token, or single character, at `at`.
std::size_t skip_token(std::string_view text, std::size_t at);

/// Calls `visit` with each line that is not blank, and its real number.
template <class Visit>
void for_each_line(const Segment& segment, Visit visit) {
  std::uint32_t number = segment.first_line;
  for (std::string_view rest = segment.body; !rest.empty();) {
    const std::string_view line = rest.substr(0, line_length(rest));
    rest.remove_prefix(line.size());
    if (!trim(line).empty()) visit(line, number);
    number += std::ranges::count(line, '\n');
  }
}

}  // namespace cukiln::compile
