#include "config/placeholders.h"

#include <utility>

#include "base/quoting.h"
#include "platform/os.h"

namespace cukiln::config {
namespace {

/// The entry whose placeholder starts at `text[at]`, or null.
const Variables::value_type* placeholder_at(std::string_view text, std::size_t at,
                                            const Variables& values) {
  if (text[at] != '{' || (at > 0 && text[at - 1] == '$')) return nullptr;
  const std::size_t end = text.find('}', at);
  if (end == std::string_view::npos) return nullptr;
  const auto found = values.find(std::string(text.substr(at + 1, end - at - 1)));
  return found == values.end() ? nullptr : &*found;
}

/// Follows a script far enough to know which quotes are open.
class Quotes {
 public:
  /// The quote character in force, or empty.
  [[nodiscard]] std::string open() const {
    return !nesting_.empty() && (nesting_.back() == '"' || nesting_.back() == '\'')
               ? std::string(1, nesting_.back())
               : "";
  }

  void see(char letter) {
    const char inner = nesting_.empty() ? '\0' : nesting_.back();
    const bool escaped = std::exchange(escaped_, false);
    const char before = std::exchange(before_, escaped ? 'x' : letter);
    if (escaped) return;
    if (inner != '\0' && letter == inner) return nesting_.pop_back();
    if (inner == '\'' || inner == '\n') return;
    const bool quoted = inner == '"';
    if (letter == '\\') {
      escaped_ = true;
    } else if (letter == '(' && (before == '$' || !quoted)) {
      nesting_ += ')';
    } else if (letter == '"' || letter == '`' || (letter == '\'' && !quoted)) {
      nesting_ += letter;
    } else if (letter == '#' && !quoted && (before == ' ' || before == '\n')) {
      nesting_ += '\n';
    }
  }

 private:
  std::string nesting_;  ///< What would end each construct that is open.
  char before_ = '\n';
  bool escaped_ = false;
};

std::string substitute(std::string_view text, const Variables& values, bool for_shell) {
  std::string result;
  Quotes quotes;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto* entry = placeholder_at(text, at, values);
    quotes.see(text[at]);
    if (entry == nullptr) {
      result += text[at];
      continue;
    }
    at += entry->first.size() + 1;
    if (for_shell && kWindows) {
      result += powershell_insert(result, entry->second, text.substr(at + 1));
      continue;
    }
    const std::string word = for_shell ? shell_quote(entry->second) : entry->second;
    result += word == entry->second ? word : quotes.open() + word + quotes.open();
  }
  return result;
}

}  // namespace

std::string fill_in(std::string_view text, const Variables& values) {
  return substitute(text, values, false);
}

std::string fill_in_script(std::string_view script, const Variables& values) {
  return substitute(script, values, true);
}

}  // namespace cukiln::config
