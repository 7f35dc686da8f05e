#include "compile/directives.h"

#include <optional>

#include "compile/words.h"

namespace cukiln::compile {
namespace {

std::string without_splices(std::string_view text) {
  std::string joined;
  joined.reserve(text.size());
  std::size_t copied = 0;
  for (std::size_t at = 0; (at = text.find('\\', at)) != kNowhere; ++at) {
    const std::size_t end = text.find_first_not_of(" \t\r", at + 1);
    if (end == kNowhere || text[end] != '\n') continue;
    joined += text.substr(copied, at - copied);
    copied = end + 1;
  }
  return joined.append(text.substr(copied));
}

/// Whether only white space, or the end of a comment, comes before `at` on its line.
bool can_start_directive(std::string_view text, std::size_t at) {
  const std::string_view before =
      text.substr(0, text.substr(0, at).find_last_not_of(" \t\f\v") + 1);
  return before.empty() || before.ends_with('\n') || before.ends_with('\r') ||
         before.ends_with("*/") || before == "\xEF\xBB\xBF";
}

/// The line that `text` starts with, each comment turned into a space.
std::string logical_line(std::string_view text) {
  std::string line;
  char closer = 0;
  for (std::size_t i = 0; i < text.size() && text[i] != '\n' && text[i] != '\r'; ++i) {
    const char c = text[i];
    if (closer == 0 && c == '/' && text.substr(i).starts_with("//")) break;
    if (closer == 0 && c == '/' && text.substr(i).starts_with("/*")) {
      i = std::min(text.find("*/", i + 2), text.size()) + 1;
      line += ' ';
      continue;
    }
    line += c == '\f' || c == '\v' ? ' ' : c;
    if (closer == '"' && c == '\\' && i + 1 < text.size() && text[i + 1] != '\n') {
      line += text[++i];
    } else if (c == closer) {
      closer = 0;
    } else if (closer == 0 && c == '"') {
      closer = c;
    } else if (closer == 0 && c == '<' && line.contains("include")) {
      closer = '>';
    }
  }
  return line;
}

std::optional<Lookup> header_name(std::string_view text) {
  if (!text.starts_with('<') && !text.starts_with('"')) return std::nullopt;
  const std::size_t end = text.find(text[0] == '<' ? '>' : '"', 1);
  if (end == kNowhere) return std::nullopt;
  return Lookup{.name = std::string(text.substr(1, end - 1)), .quoted = text[0] == '"'};
}

/// "(a, b" of "NAME(a, b) BODY".
std::string_view parameters_of(std::string_view definition) {
  const std::string_view rest = definition.substr(leading_identifier(definition).size());
  return rest.starts_with('(') ? rest.substr(0, rest.find(')')) : "";
}

/// Whether `text` has __has_include in pieces, between commas or `##`.
bool pastes_has_include(std::string_view text) {
  constexpr std::string_view kName = "__has_include";
  if (text.find_first_of(",#") == kNowhere || text.contains(kName)) return false;
  std::string joined(text);
  std::erase_if(joined, [](char c) { return c == ',' || c == '#' || c == ' ' || c == '\t'; });
  return joined.contains(kName);
}

}  // namespace

void DirectiveScanner::add_file(const std::string& path, std::string_view text) {
  files_.push_back(path);
  const std::string joined = without_splices(text);
  check_for_clock(joined, path);
  if (find_text(joined, "?\?=") != kNowhere) found_.doubt = path + " may use trigraphs";
  for (const std::string_view hash : {"#", "%:"}) {
    for (std::size_t at = 0; (at = joined.find(hash, at)) != kNowhere; ++at) {
      if (can_start_directive(joined, at))
        add_directive(trim(logical_line(std::string_view(joined).substr(at + hash.size()))));
    }
  }
}

void DirectiveScanner::add_macro(const std::string& definition) {
  check_for_clock(definition, files_.front());
  lines_.push_back({.text = definition, .defines = true, .file = 0});
}

void DirectiveScanner::check_for_clock(std::string_view text, const std::string& where) {
  for (const std::string_view start : {"__DA", "__TI"}) {
    for (std::size_t at = 0; (at = find_text(text, start, at)) != kNowhere; ++at) {
      const std::string_view name = leading_identifier(text.substr(at));
      const std::string_view before = text.substr(0, at).substr(text.rfind('\n', at) + 1);
      // The slashes are no comment if they stand in a block comment or a raw string that has ended.
      if (trim(before).starts_with("//") && !contains_any(before, {"*/", "\""})) continue;
      // The start of a name counts too, where the rest could be pasted on.
      const bool may_grow = starts_with_any(trim(text.substr(at + name.size())), {"##", ","});
      for (const std::string_view macro : {"__DATE__", "__TIME__", "__TIMESTAMP__"}) {
        if (macro == name || (may_grow && macro.starts_with(name)))
          found_.doubt = fmt("{} uses {}", where, macro);
      }
    }
  }
}

void DirectiveScanner::add_directive(std::string_view text) {
  const std::string_view name = leading_identifier(text);
  const std::string_view rest = trim(text.substr(name.size()));
  if (is_one_of(name, {"include", "include_next", "import"})) {
    if (auto lookup = header_name(rest)) {
      lookup->everywhere = name == "include_next";
      if (lookup->quoted) lookup->beside = files_.back();
      found_.named.insert(*lookup);
    } else {
      found_.computing_files.insert(files_.back());
      computed_includes_.emplace(files_.back(), rest);
    }
  } else if (is_one_of(name, {"if", "elif", "define"})) {
    lines_.push_back(
        {.text = std::string(rest), .defines = name == "define", .file = files_.size() - 1});
  }
  if (name == "embed" ||
      (name == "pragma" && rest.starts_with("GCC") && rest.contains("dependency")) ||
      rest.contains("__has_embed(") || rest.contains("__has_embed (")) {
    found_.doubt = files_.back() + " looks at a file that is not a header";
  }
}

void DirectiveScanner::add_tested_header(const Line& line, Lookup lookup) {
  lookup.everywhere = true;
  // A macro can be used from any file.
  for (const std::string& file :
       line.defines&& lookup.quoted ? files_ : Strings{files_[line.file]}) {
    lookup.beside = lookup.quoted ? file : "";
    found_.named.insert(lookup);
  }
}

/// Token pasting can hide __has_include, but not its operand: a header's name has no other use in
/// a condition. In a macro, it is taken for one if it follows a call.
void DirectiveScanner::add_condition_operands(const Line& line) {
  const std::string_view text = line.text;
  for (std::size_t at = 1; (at = text.find_first_of("<\"", at)) < text.size(); ++at) {
    const std::string_view before = trim(text.substr(0, at));
    if (before.empty()) continue;
    const bool follows_call =
        before.ends_with('(') && trim(before.substr(0, before.size() - 1)).ends_with(')');
    const bool is_operand =
        line.defines ? follows_call : before.ends_with('(') || before.ends_with(',');
    const auto lookup = is_operand ? header_name(text.substr(at)) : std::nullopt;
    if (lookup) add_tested_header(line, *lookup);
  }
}

/// Adds the header names that the macro `operand`, in an #include of `file`, is defined as.
void DirectiveScanner::add_macro_header_names(const std::string& file, const std::string& operand) {
  Strings macros{operand};
  for (std::size_t index = 0; index < macros.size(); ++index) {
    const std::string macro = macros[index];
    for (const Line& line : lines_) {
      if (!line.defines || !line.text.starts_with(macro) || leading_identifier(line.text) != macro)
        continue;
      const std::string body(trim(std::string_view(line.text).substr(macro.size())));
      if (auto lookup = header_name(body)) {
        lookup->everywhere = true;
        if (lookup->quoted) lookup->beside = file;
        found_.named.insert(*lookup);
      } else if (!body.empty() && !std::ranges::contains(macros, body)) {
        macros.push_back(body);
      }
    }
  }
}

/// Reads one use of __has_include, or of a macro that leads to it, and adds such macros to `tests`.
void DirectiveScanner::read_test(const Line& line, std::size_t at, Strings& tests) {
  const std::string_view text = line.text;
  std::string_view before = trim(text.substr(0, at));
  if (before.ends_with('(')) before = trim(before.substr(0, before.size() - 1));
  if (before.ends_with("defined") || (line.defines && at == 0)) return;

  const std::string_view test = leading_identifier(text.substr(at));
  const std::string_view call = trim(text.substr(at + test.size()));
  const std::string_view operand = call.starts_with('(') ? trim(call.substr(1)) : "";
  const std::string_view parameters = line.defines ? parameters_of(text) : "";
  if (auto lookup = header_name(operand)) {
    // Between <>, a name that went through a macro is itself expanded.
    const bool expanded = !lookup->quoted && (line.defines || !test.starts_with("__has_include"));
    const auto is_macro = [&](const Line& other) {
      const std::string_view macro = other.defines ? leading_identifier(other.text) : "";
      return !macro.empty() && parameters_of(other.text).empty() &&
             find_identifier(lookup->name, macro) != kNowhere;
    };
    if (parameters.empty() && !(expanded && std::ranges::any_of(lines_, is_macro))) {
      add_tested_header(line, *lookup);
      return;
    }
  } else if (line.defines) {
    const std::string_view name = leading_identifier(operand);
    const bool passed_on = !name.empty() && trim(operand.substr(name.size())).starts_with(')') &&
                           (name == "__VA_ARGS__" || find_identifier(parameters, name) != kNowhere);
    if (passed_on || !call.starts_with('(')) {
      if (std::string macro(leading_identifier(text)); !std::ranges::contains(tests, macro))
        tests.push_back(std::move(macro));
      return;
    }
  }
  found_.doubt = files_[line.file] + " tests for a header whose name is computed";
}

Lookups DirectiveScanner::finish() && {
  Strings tests{"__has_include", "__has_include_next", "__has_include__", "__has_include_next__"};
  for (std::size_t i = 0; i < tests.size(); ++i) {
    const std::string test = tests[i];
    for (const Line& line : lines_) {
      for (std::size_t at = 0; (at = find_identifier(line.text, test, at)) != kNowhere; ++at)
        read_test(line, at, tests);
    }
  }
  for (const Line& line : lines_) {
    add_condition_operands(line);
    if (pastes_has_include(line.text))
      found_.doubt = files_[line.file] + " makes __has_include by token pasting";
  }
  for (const auto& [file, operand] : computed_includes_) add_macro_header_names(file, operand);
  return std::move(found_);
}

}  // namespace cukiln::compile
