// Splitting command text into words, and finding things among them.
#pragma once
#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "platform/search.h"

namespace cukiln::compile {

/// Why a compile goes to the plain compiler. Its text is shown by `cache explain`.
struct Uncacheable : Error {
  using Error::Error;
};

/// The host compiler is the obstacle, so nvcc's own steps can still be cached.
struct HostUncacheable : Uncacheable {
  using Uncacheable::Uncacheable;
};

/// Splits at white space outside quotes, as in an options file.
Strings split_options(std::string_view text);
/// The words that a POSIX shell would pass on. Throws Uncacheable if it would do more than remove
/// quotes, such as expand a variable or a pattern.
Strings split_shell_command(std::string_view text);

/// An option without its value, which may be a secret.
std::string option_name(std::string_view word);

using Choices = std::initializer_list<std::string_view>;

inline bool is_one_of(std::string_view word, Choices choices) {
  return std::ranges::contains(choices, word);
}
inline bool contains_any(std::string_view text, Choices parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return text.contains(part); });
}

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_identifier_char(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_' || c == '$';
}
/// The identifier that `text` starts with; empty if there is none.
inline std::string_view leading_identifier(std::string_view text) {
  return text.substr(0, std::ranges::find_if_not(text, is_identifier_char) - text.begin());
}
using platform::find_text;
/// Where `name` next stands as a whole identifier.
std::size_t find_identifier(std::string_view text, std::string_view name, std::size_t from = 0);

/// Shows `visit` the file in pieces that overlap, so that it sees any text up to 4 KiB whole.
void search_file(const fs::path& file, const Sink& visit);

inline constexpr std::size_t kNowhere = std::string_view::npos;

}  // namespace cukiln::compile
