// Finds the headers that source files could look for, without preprocessing them: a directive
// counts even under `#if 0`, so the answer errs on the side of too many.
#pragma once
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace cukiln::compile {

struct Lookup {
  std::string name;
  bool quoted = false;
  bool everywhere = false;  ///< #include_next may pass over any folder.
  std::string beside;       ///< The file whose folder a quoted name is tried in first.

  auto operator<=>(const Lookup&) const = default;
};

struct Lookups {
  std::set<Lookup> named;
  std::set<std::string> computing_files;  ///< Those with `#include MACRO`.
  std::string doubt;  ///< Why these files and look-ups may not be all that the result depends on.
};

class DirectiveScanner {
 public:
  void add_file(const std::string& path, std::string_view text);
  /// A macro from the command line, as "NAME VALUE".
  void add_macro(const std::string& definition);
  [[nodiscard]] Lookups finish() &&;

 private:
  struct Line {
    std::string text;  ///< After the directive's name.
    bool defines;
    std::size_t file;
  };
  void add_directive(std::string_view text);
  void check_for_clock(std::string_view text, const std::string& where);
  void add_tested_header(const Line& line, Lookup lookup);
  void add_condition_operands(const Line& line);
  void add_macro_header_names(const std::string& file, const std::string& operand);
  void read_test(const Line& line, std::size_t at, std::vector<std::string>& tests);

  std::vector<std::string> files_{"the command line"};
  std::vector<Line> lines_;
  std::set<std::pair<std::string, std::string>> computed_includes_;  ///< The file and the operand.
  Lookups found_;
};

}  // namespace cukiln::compile
