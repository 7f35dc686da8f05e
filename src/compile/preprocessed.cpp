#include "compile/preprocessed.h"

#include <tuple>

#include "compile/words.h"

namespace cukiln::compile {
namespace {

/// cl.exe writes `#line 7 "C:\\name"`, with nothing after the name.
bool is_microsoft_marker(std::string_view line) {
  return line.substr(std::min(line.find_first_not_of(" \t"), line.size())).starts_with("#line ");
}

bool is_marker(std::string_view line) {
  return (line.size() > 2 && line.starts_with("# ") && is_digit(line[2])) ||
         is_microsoft_marker(line);
}

/// Those markers do not say what a system header is. A wrong guess costs only reuse.
bool is_microsoft_library(std::string_view file, const Setting& setting) {
  const std::string path = replace_all(file, "\\\\", "/");
  return contains_any(path, {"/VC/Tools/", "/Windows Kits/"}) || setting.in_toolkit(path);
}

Segment parse_marker(std::string_view line) {
  const bool microsoft = is_microsoft_marker(line);
  if (microsoft) line = trim(line).substr(std::string_view("#lin").size());
  const std::size_t open = line.find(" \"");
  const std::size_t close = line.rfind('"');
  const auto number =
      open == kNowhere ? std::nullopt : parse_number<std::uint32_t>(line.substr(2, open - 2));
  if (!number || close <= open + 1 || (!microsoft && line.contains('\\')))
    throw Uncacheable("a file's name needs escapes");
  std::string_view flags = line.substr(close + 1);
  if (flags.ends_with('\n')) flags.remove_suffix(1);
  Segment segment{.file = line.substr(open + 2, close - open - 2),
                  .first_line = *number,
                  .enters = flags.starts_with(" 1"),
                  .returns = flags.starts_with(" 2")};
  segment.system_flags = flags.substr(segment.enters || segment.returns ? 2 : 0);
  return segment;
}

/// Appends the value of a string literal's `body`. An escape that is not numeric gives a space.
void append_unescaped(std::string_view body, std::string& value) {
  while (!body.empty()) {
    if (!body.starts_with('\\') || body.size() == 1) {
      value += body.front();
      body.remove_prefix(1);
      continue;
    }
    const bool is_hex = body[1] == 'x';
    const std::string_view digits = is_hex ? body.substr(2) : body.substr(1, 3);
    unsigned code = ' ';
    const char* end =
        std::from_chars(digits.data(), digits.data() + digits.size(), code, is_hex ? 16 : 8).ptr;
    value += static_cast<char>(code);
    body.remove_prefix(std::max<std::size_t>(end - body.data(), 2));
  }
}

/// Whether the asm statement that `text` starts with has a directive that reads a file. Directives
/// are not case-sensitive, and may span several string literals.
bool asm_reads_file(std::string_view text) {
  if (!is_one_of(leading_identifier(text), {"asm", "__asm", "__asm__"})) return false;
  std::string code;
  for (std::size_t at = 0; at < text.size() && text[at] != ';';) {
    const bool starts_marker = at > 0 && text[at - 1] == '\n' && is_marker(text.substr(at));
    const std::size_t end =
        starts_marker ? at + line_length(text.substr(at)) : skip_token(text, at);
    const std::string_view token = text.substr(at, end - at);
    if (!starts_marker && token.size() > 1 && token.ends_with('"')) {
      const std::size_t start = token.find('"') + 1;
      append_unescaped(token.substr(start, token.size() - 1 - start), code);
    }
    at = end;
  }
  return contains_any(lowercase(code), {"incbin", ".include"});
}

}  // namespace

std::size_t skip_token(std::string_view text, std::size_t at) {
  const char first = text[at];
  if (is_digit(first)) {  // A number, in which ' is no quote.
    while (at < text.size() &&
           (is_identifier_char(text[at]) || text[at] == '.' || text[at] == '\''))
      ++at;
    return at;
  }
  if (first == '"' || first == '\'') {
    for (++at; at < text.size() && text[at] != first; ++at) {
      if (text[at] == '\n') return at;
      if (text[at] == '\\') ++at;
    }
    return at + 1;
  }
  const std::string_view name = leading_identifier(text.substr(at));
  at += std::max<std::size_t>(name.size(), 1);
  if (!text.substr(at).starts_with('"') || !is_one_of(name, {"R", "LR", "uR", "UR", "u8R"}))
    return at;
  const std::size_t open = text.substr(at, 18).find('(');
  const std::string closer = open == kNowhere ? "" : fmt("){}\"", text.substr(at + 1, open - 1));
  const std::size_t end = closer.empty() ? kNowhere : text.find(closer, at + open);
  if (end == kNowhere) throw Uncacheable("a raw string literal does not end");
  return end + closer.size();
}

std::size_t line_length(std::string_view text) {
  const std::size_t end = std::min(text.find('\n'), text.size());
  std::size_t at = end;
  if (const std::string_view line = text.substr(0, end);
      line.contains('"') && line.contains("R\"")) {
    for (at = 0; at < text.size() && text[at] != '\n';) at = skip_token(text, at);
  }
  return std::min(at + 1, text.size());
}

Preprocessed::Preprocessed(std::string_view text, const Setting& setting) : text_(text) {
  if (!is_marker(text)) throw Uncacheable("the preprocessor wrote no line markers");
  std::vector<bool> in_library{false};
  while (!text.empty()) {
    const std::string_view line = text.substr(0, line_length(text));
    text.remove_prefix(line.size());
    if (!is_marker(line)) {
      std::string_view& body = segments_.back().body;
      body = {body.data(), body.size() + line.size()};
      continue;
    }
    Segment& segment = segments_.emplace_back(parse_marker(line));
    if (segment.enters)
      in_library.push_back(!segment.system_flags.empty() || setting.in_toolkit(segment.file));
    if (segment.returns && in_library.size() > 1) in_library.pop_back();
    segment.library =
        is_microsoft_marker(line) ? is_microsoft_library(segment.file, setting) : in_library.back();
    segment.body = text.substr(0, 0);
  }
  const auto names_a_file = [&](std::size_t at, const Segment&) {
    return starts_with_any(trim(text_.substr(at + 8, 16)), {"\\", "\""});
  };
  const auto is_asm_with_file = [&](std::size_t at, const Segment&) {
    while (is_identifier_char(text_[at - 1])) --at;
    return asm_reads_file(text_.substr(at));
  };
  if (any_use("incbin", [](auto...) { return true; }) || any_use(".include", names_a_file) ||
      any_use("asm", is_asm_with_file)) {
    throw Uncacheable("the assembler may read a file, through .incbin or .include");
  }
}

const Segment* Preprocessed::segment_at(std::size_t offset) const {
  const char* place = text_.data() + offset;
  const auto after = std::ranges::upper_bound(
      segments_, place, {}, [](const Segment& segment) { return segment.body.data(); });
  if (after == segments_.begin()) return nullptr;
  const Segment& segment = *(after - 1);
  return place < segment.body.data() + segment.body.size() ? &segment : nullptr;
}

template <class Predicate>
bool Preprocessed::any_use(std::string_view wanted, Predicate predicate) const {
  for (std::size_t at = 0; (at = find_text(text_, wanted, at)) != kNowhere; ++at) {
    if (const Segment* segment = segment_at(at); segment != nullptr && predicate(at, *segment))
      return true;
  }
  return false;
}

std::vector<IncludedFile> Preprocessed::files() const {
  std::vector<IncludedFile> files{{.path = std::string(segments_.front().file)}};
  for (const Segment& segment : segments_) {
    if (segment.enters && !segment.file.starts_with('<')) {
      files.push_back({.path = std::string(segment.file), .system = !segment.system_flags.empty()});
    }
  }
  return files;
}

bool Preprocessed::asks_for_positions() const {
  // The libraries declare source_location for everyone, and libcu++ takes one as a default argument
  // when it throws. Only a call written in the project can capture a place in the project.
  const auto only_declares = [](const Segment& segment) {
    return segment.library &&
           (segment.file.ends_with("/source_location") || segment.file.ends_with("/cuda_error.h"));
  };
  bool declared = false;
  const bool used = any_use("__builtin_", [&](std::size_t at, const Segment& segment) {
    if (!starts_with_any(text_.substr(at + 10), {"LINE", "COLUMN", "FILE", "source_location"}))
      return false;
    declared = true;
    return !only_declares(segment);
  });
  if (used || !declared) return used;
  return any_use("source_location",
                 [&](std::size_t, const Segment& segment) { return !only_declares(segment); }) ||
         any_use("cuda_error",
                 [](std::size_t, const Segment& segment) { return !segment.library; });
}

std::vector<std::string_view> Preprocessed::find_anonymous_namespaces() const {
  constexpr std::string_view kKeyword = "namespace";
  std::vector<std::string_view> files;
  std::ignore = any_use(kKeyword, [&](std::size_t at, const Segment& segment) {
    if (is_identifier_char(text_[at - 1]) || leading_identifier(text_.substr(at)) != kKeyword)
      return false;
    std::string_view rest = trim(text_.substr(at + kKeyword.size()));
    while (is_marker(rest)) rest = trim(rest.substr(line_length(rest)));
    if (starts_with_any(rest, {"{", "<%", "[", "#", "/", "__attribute", "__declspec"}))
      files.push_back(segment.file);
    return false;
  });
  return files;
}

std::vector<std::string_view> Preprocessed::find_signature_reads() const {
  const auto is_outside_assertion = [&](std::size_t at) {
    const std::string_view before = text_.substr(0, at).substr(text_.rfind('\n', at) + 1);
    const std::string_view after = text_.substr(at + leading_identifier(text_.substr(at)).size());
    // The last argument of glibc's __assert_fail, or the third of libstdc++'s equivalent.
    return !(trim(before).ends_with("__extension__") && after.starts_with(')')) &&
           !(contains_any(before, {"__glibcxx_assert_fail(", "__replacement_assert("}) &&
             after.starts_with(", \""));
  };
  std::vector<std::string_view> files;
  for (const std::string_view name :
       {"__PRETTY_FUNCTION__", "__FUNCSIG__", "__builtin_FUNCSIG", "__builtin_dump_struct"}) {
    std::ignore = any_use(name, [&](std::size_t at, const Segment& segment) {
      if (is_outside_assertion(at)) files.push_back(segment.file);
      return false;
    });
  }
  return files;
}

bool Preprocessed::has_module_directive() const {
  return std::ranges::any_of(Choices{"module", "import"}, [&](std::string_view keyword) {
    return any_use(keyword, [&](std::size_t at, const Segment&) {
      const std::string_view before = text_.substr(0, at).substr(text_.rfind('\n', at) + 1);
      return leading_identifier(text_.substr(at)) == keyword &&
             is_one_of(trim(before), {"", "export"});
    });
  });
}

std::set<std::string> Preprocessed::find_clock_strings() const {
  // A is an upper-case letter, a a lower-case one, 9 a digit, and _ a digit or a space.
  const auto matches = [](char c, char format) {
    if (format == 'A') return c >= 'A' && c <= 'Z';
    if (format == 'a') return c >= 'a' && c <= 'z';
    if (format == '_') return c == ' ' || is_digit(c);
    return format == '9' ? is_digit(c) : c == format;
  };
  std::set<std::string> strings;
  for (std::size_t at = 0; (at = text_.find('"', at)) != kNowhere;) {
    ++at;
    for (const std::string_view format : {"Aaa _9 9999", "99:99:99", "Aaa Aaa _9 99:99:99 9999"}) {
      const std::string_view candidate = text_.substr(at, format.size());
      if (std::ranges::equal(candidate, format, matches)) strings.emplace(candidate);
    }
  }
  return strings;
}

std::set<std::string> Preprocessed::get_marker_files() const {
  std::set<std::string_view> files;
  for (const Segment& segment : segments_) {
    if (!segment.file.starts_with('<')) files.insert(segment.file);
  }
  std::set<std::string> copies;
  for (const std::string_view file : files) copies.emplace(file);
  return copies;
}

FactNames Preprocessed::roots_in_code(const Setting& setting) const {
  FactNames found;
  for (const Segment& segment : segments_) {
    if (segment.body.contains('"')) setting.find_roots(segment.body, found);
  }
  return found;
}

}  // namespace cukiln::compile
