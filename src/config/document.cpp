#include "config/document.h"

#include <algorithm>
#include <map>

// Some of its assertions fail on bad input, for which it goes on to give the right error.
#define TOML_ASSERT(expr) static_assert(true)
#define TOML_ENABLE_FORMATTERS 0
#define TOML_MAX_NESTED_VALUES 32
#include <toml++/toml.h>

#include "base/encoding.h"
#include "config/table.h"

namespace cukiln::config {
namespace {

constexpr std::size_t kMostDepth = 16;

/// The parser keeps only a number's value, and 12.10 must not become 12.1.
class Source {
 public:
  Source(std::string_view text, const std::string& file) : file(file), lines_(lines(text)) {}

  /// From 1; empty past the end.
  [[nodiscard]] std::string_view line(std::size_t number) const {
    return number - 1 < lines_.size() ? lines_[number - 1] : "";
  }

  std::string spelling(const toml::source_position& at) {
    const std::string_view text = line(at.line);
    std::vector<std::size_t>& offsets = offsets_[at.line];
    if (offsets.empty()) {
      for (std::size_t i = 0; i < text.size(); ++i) {
        if ((text[i] & 0xC0) != 0x80) offsets.push_back(i);
      }
    }
    const std::string_view rest = text.substr(offsets.at(at.column - 1));
    return std::string(rest.substr(0, rest.find_first_of(" \t,]}#")));
  }

  const std::string& file;

 private:
  std::vector<std::string_view> lines_;
  std::map<std::size_t, std::vector<std::size_t>> offsets_;  ///< By line, of each character.
};

[[noreturn]] void reject_depth(const std::string& file, std::size_t line) {
  reject(fmt("{}:{}", file, line), fmt("values are nested more than {} deep", kMostDepth),
         "no key lies that deep: remove the extra dots or brackets");
}

/// The parser bounds brackets, and would overflow the stack on a key of very many parts.
void check_dotted_keys(std::string_view text, const std::string& file) {
  std::size_t dots = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"' || letter == '\'') {
      const std::string triple(3, letter);
      const std::string end = text.substr(at, 3) == triple ? triple : std::string(1, letter);
      for (at += end.size(); at < text.size() && text.substr(at, end.size()) != end; ++at) {
        if (letter == '"' && text[at] == '\\') ++at;
      }
      while (end == triple && at + 1 < text.size() && text[at + 1] == letter) ++at;
    } else if (letter == '#') {
      at = std::min(text.find('\n', at), text.size()) - 1;
    } else if (letter == '\n' || letter == ',' || letter == '=') {
      dots = 0;
    } else if (letter == '.' && ++dots > kMostDepth) {
      reject_depth(file, 1 + std::ranges::count(text.substr(0, at), '\n'));
    }
  }
}

Node convert(const toml::node& from, Source& source, std::size_t depth) {
  Node node{.line = std::max<std::uint32_t>(from.source().begin.line, 1)};
  if (depth > kMostDepth) reject_depth(source.file, node.line);
  if (const auto* table = from.as_table()) {
    std::vector<std::pair<const toml::key*, const toml::node*>> entries;
    for (const auto& [key, value] : *table) entries.emplace_back(&key, &value);
    std::ranges::stable_sort(entries, [](const auto& a, const auto& b) {
      return a.first->source().begin < b.first->source().begin;
    });
    for (const auto& [key, value] : entries) {
      node.children.push_back(convert(*value, source, depth + 1));
      node.children.back().key = key->str();
    }
  } else if (const auto* array = from.as_array()) {
    node.kind = Node::Kind::kList;
    for (const toml::node& item : *array) node.children.push_back(convert(item, source, depth + 1));
  } else if (const auto* text = from.as_string()) {
    node.kind = Node::Kind::kText;
    node.text = text->get();
  } else {
    node.kind = from.is_boolean() ? Node::Kind::kBoolean : Node::Kind::kNumber;
    node.text = source.spelling(from.source().begin);
    if (const auto* integer = from.as_integer()) node.integer = integer->get();
  }
  return node;
}

std::string syntax_hint(std::string_view line, std::string_view cause) {
  if (line.contains("“") || line.contains("”") || line.contains("‘") || line.contains("’")) {
    return "replace the curly quotes with straight ones";
  }
  if (trim(line).starts_with("```")) return "remove the lines of ```, which are Markdown's";
  if (line.contains("\u00A0")) return "replace the no-break space with a plain one";
  if (cause.contains("utf-8")) return "save the file as UTF-8";
  if (cause.contains("escape")) return R"(put text with backslashes in single quotes: 'a\b')";
  if (cause.contains("redefine")) return "keep one of the two definitions";
  if (!line.contains('=') && line.contains(':')) return "write `key = value`, not `key: value`";
  return R"(write text in quotes and lists in brackets, as in `cuda = ["12.8.1", "13.0"]`)";
}

}  // namespace

Node parse_document(std::string text, const std::string& file) {
  auto plain = plain_text(std::move(text));
  if (!plain) reject(file + ":1", file + " is not valid UTF-16", "save the file as UTF-8");
  text = std::move(*plain);
  check_dotted_keys(text, file);
  Source source(text, file);
  try {
    return convert(toml::parse(text), source, 0);
  } catch (const toml::parse_error& error) {
    const std::size_t line = error.source().begin.line;
    const std::string cause(error.description());
    if (cause.contains("TOML_MAX_NESTED_VALUES")) reject_depth(file, line);
    reject(fmt("{}:{}", file, line), file + " is not valid TOML",
           syntax_hint(source.line(line), cause), cause);
  }
}

}  // namespace cukiln::config
