#include "base/quoting.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "base/error.h"
#include "base/http.h"

namespace cukiln {
namespace {

bool is_plain(std::string_view word, std::string_view signs) {
  return !word.empty() && std::ranges::all_of(word, [&](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || signs.contains(letter);
  });
}

/// `word` in double quotes. Backslashes count double before a quote, which becomes `quote`.
std::string double_quoted(std::string_view word, std::string_view quote) {
  std::string text = "\"";
  std::size_t backslashes = 0;
  for (const char letter : word) {
    if (letter == '"') {
      text.append(backslashes, '\\').append(quote);
    } else {
      text += letter;
    }
    backslashes = letter == '\\' ? backslashes + 1 : 0;
  }
  return text.append(backslashes, '\\') + '"';
}

// PowerShell takes typographic quotes for quotes too.
std::string for_single_quotes(std::string_view value) {
  std::string text(value);
  for (const std::string quote : {"'", "‘", "’", "‚", "‛"})
    text = replace_all(text, quote, quote + quote);
  return text;
}

std::string for_double_quotes(std::string_view value) {
  std::string text(value);
  for (const std::string sign : {"`", "$", "\"", "“", "”", "„"})
    text = replace_all(text, sign, "`" + sign);
  return text;
}

/// What would end each construct that is open at the end of a PowerShell script, after a NUL.
std::string open_constructs(std::string_view script) {
  std::string nesting(1, '\0');
  for (std::size_t i = 0; i < script.size(); ++i) {
    const char letter = script[i];
    const char before = i > 0 ? script[i - 1] : '\n';
    const bool quoted = nesting.back() == '"';
    if (letter == nesting.back() && nesting.size() > 1) {
      nesting.pop_back();
    } else if (nesting.back() == '\'' || nesting.back() == '\n') {
      continue;
    } else if (letter == '`') {
      ++i;
    } else if (letter == '(' && (before == '$' || !quoted)) {
      nesting += ')';
    } else if (!quoted && (letter == '"' || letter == '\'')) {
      nesting += letter;
    } else if (!quoted && letter == '#' && std::string_view(" \t\n;").contains(before)) {
      nesting += '\n';
    }
  }
  return nesting;
}

}  // namespace

std::string windows_join(std::span<const std::string> words) {
  std::string line;
  for (const std::string& word : words) {
    if (!line.empty()) line += ' ';
    // Programs of MSYS and MinGW would expand the unquoted wildcards.
    const bool bare = !word.empty() && word.find_first_of(" \t\r\n\v\"'*?{") == std::string::npos;
    line += bare ? word : double_quoted(word, "\\\"");
  }
  return line;
}

Strings windows_split(std::string_view line) {
  Strings words;
  bool in_word = false;
  bool quoted = false;
  std::size_t backslashes = 0;
  for (std::size_t i = 0; i < line.size(); ++i) {
    const char letter = line[i];
    const std::size_t run = std::exchange(backslashes, letter == '\\' ? backslashes + 1 : 0);
    if (!quoted && (letter == ' ' || letter == '\t')) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    std::string& word = words.back();
    if (letter != '"') {
      word += letter;
      continue;
    }
    word.resize(word.size() - (run + 1) / 2);
    if (run % 2 == 1) {
      word += '"';
    } else if (quoted && line.substr(i).starts_with("\"\"")) {
      word += line[i++];
    } else {
      quoted = !quoted;
    }
  }
  return words;
}

std::string batch_quote(std::string_view word) {
  if (word.find_first_of("\r\n") != std::string_view::npos) {
    throw Error("a batch file cannot take an argument that holds a line break");
  }
  if (is_plain(word, "_-+./\\:@#")) return std::string(word);
  // No sign escapes `%` on a command line, but an empty piece of a variable splits the name.
  return replace_all(double_quoted(word, "\"\""), "%", "%%cd:~,%");
}

std::string powershell_quote(std::string_view text) { return "'" + for_single_quotes(text) + "'"; }

std::string powershell_insert(std::string_view before, std::string_view value,
                              std::string_view after) {
  const std::string nesting = open_constructs(before);
  const char open = nesting.back();
  constexpr std::string_view kBreaks = " \t\r\n;|&(){},";
  // A word that starts with a quote or with $(...) ends there, but one that starts so goes on.
  const std::string lead = after.empty() || kBreaks.contains(after.front()) ? "" : "${null}";
  // PowerShell finds the end of "$(...)" by counting parentheses, quoted or not.
  if (nesting.find('"') < nesting.size() - 1 && value.find_first_of("()\"") != std::string::npos) {
    if (open != ')' && open != '"') {
      throw Error({.message = fmt("PowerShell cannot take `{}` in quotes inside \"$(...)\"", value),
                   .hint = "remove the quotes around the placeholder"});
    }
    return lead + fmt("$([uri]::UnescapeDataString('{}'))", http::encode(value));
  }
  if (open == '\'') return for_single_quotes(value);
  if (open == '"') return for_double_quotes(value);
  if (open == '\n') return replace_all(replace_all(value, "\n", " "), "\r", " ");
  const bool assigned =
      before.ends_with('=') && before.substr(before.find_last_of(kBreaks) + 1).starts_with('$');
  if (!before.empty() && !kBreaks.contains(before.back()) && !assigned)
    return powershell_quote(value);
  if (!lead.empty()) {
    // A letter will do too, and also starts the name of a command.
    return is_plain(value.substr(0, 1), "/\\.") ? value[0] + powershell_quote(value.substr(1))
                                                : lead + powershell_quote(value);
  }
  const std::string_view earlier = before.substr(0, before.find_last_not_of(" \t") + 1);
  const bool is_command = earlier.empty() || earlier.ends_with("&&") || earlier.ends_with(';') ||
                          earlier.ends_with('|') || earlier.ends_with('{') ||
                          (earlier.ends_with('\n') && !trim(earlier).ends_with('`'));
  return (is_command ? "& " : "") + powershell_quote(value);
}

std::string powershell_script(std::string_view script) {
  // As a block of its own, so that neither `return` nor a syntax error passes by the last line.
  return "$ErrorActionPreference = 'Stop'; $ProgressPreference = 'SilentlyContinue'; "
         "if ($PSStyle) { $PSStyle.OutputRendering = 'PlainText' }; $global:LASTEXITCODE = 0; "
         "& ([scriptblock]::Create(" +
         powershell_quote(script) + ")); exit $LASTEXITCODE";
}

std::string typed_command(std::span<const std::string> words) {
  if (!kWindows) return shell_join(words);
  std::string line;
  for (const std::string& word : words) {
    if (!line.empty()) line += ' ';
    const bool plain = is_plain(word, word.starts_with('-') ? "_-=" : "_-+=/\\.:");
    line += plain ? word : powershell_insert(line, word, "");
  }
  return line;
}

}  // namespace cukiln
