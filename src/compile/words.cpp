#include "compile/words.h"

#include <utility>

#include "base/quoting.h"

namespace cukiln::compile {
namespace {

bool shell_acts_on(char c, char quote, bool starts_word) {
  if (quote == '\'') return false;
  if (c == '$' || c == '`') return true;
  return quote == 0 &&
         (std::string_view(";&|<>()*?[{").contains(c) || (starts_word && (c == '~' || c == '#')));
}

Strings split_words(std::string_view text, bool for_shell) {
  Strings words;
  bool in_word = false;
  char quote = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (quote == 0 && std::string_view(" \t\r\n").contains(c)) {
      in_word = false;
      continue;
    }
    if (for_shell && shell_acts_on(c, quote, !in_word)) {
      throw Uncacheable(fmt("nvcc lets the shell interpret a `{}` in an option", c));
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (c == '\\' && i + 1 < text.size() &&
        (quote == 0 || (quote == '"' && std::string_view("$`\"\\").contains(text[i + 1])))) {
      words.back() += text[++i];
    } else if (quote == 0 && (c == '"' || c == '\'')) {
      quote = c;
    } else if (c == quote) {
      quote = 0;
    } else {
      words.back() += c;
    }
  }
  if (quote != 0) throw Uncacheable("an option has an unmatched quote");
  return words;
}

}  // namespace

Strings split_options(std::string_view text) {
  return kWindows ? windows_split(text) : split_words(text, false);
}

Strings split_shell_command(std::string_view text) { return split_words(text, true); }

std::string option_name(std::string_view word) {
  const std::size_t equals = word.find('=');
  return equals == kNowhere ? std::string(word) : std::string(word.substr(0, equals)) + "=…";
}

void search_file(const fs::path& file, const Sink& visit) {
  std::string window;
  read_in_pieces(file, [&](std::string_view piece) {
    window.erase(0, window.size() - std::min<std::size_t>(window.size(), 4096));
    visit(window.append(piece));
  });
}

std::size_t find_identifier(std::string_view text, std::string_view name, std::size_t from) {
  for (std::size_t at = from; (at = find_text(text, name, at)) != kNowhere; ++at) {
    if ((at == 0 || !is_identifier_char(text[at - 1])) &&
        leading_identifier(text.substr(at)) == name)
      return at;
  }
  return kNowhere;
}

}  // namespace cukiln::compile
