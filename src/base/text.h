// Small operations on strings.
#pragma once
#include <algorithm>
#include <charconv>
#include <cstdint>
#include <format>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cukiln {

using Strings = std::vector<std::string>;

std::string format_arguments(std::string_view pattern, std::format_args arguments);

/// std::format, with its machinery compiled once instead of in every file that calls it.
template <class... Args>
std::string fmt(std::format_string<const Args&...> pattern, const Args&... arguments) {
  return format_arguments(pattern.get(), std::make_format_args(arguments...));
}

/// Keeps empty pieces; empty text has none.
Strings split(std::string_view text, char separator);
/// Lines without their LF or CRLF. The views point into `text`.
std::vector<std::string_view> lines(std::string_view text);
std::string join(std::span<const std::string> pieces, std::string_view separator);
std::string_view trim(std::string_view text);
std::string lowercase(std::string_view text);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
inline bool starts_with_any(std::string_view word, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts,
                             [&](std::string_view start) { return word.starts_with(start); });
}
/// "1 test", "2 tests".
std::string count_of(std::size_t count, std::string_view noun);
/// One word for a POSIX shell; quoted only if it needs to be.
std::string shell_quote(std::string_view word);
std::string shell_join(std::span<const std::string> words);

/// The number that is the whole of `text`.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

/// Bytes from "20G", "1.5 GiB", "500mb" or "4096". Units are powers of 1024.
std::optional<std::uint64_t> parse_size(std::string_view text);
/// "1.5 GiB".
std::string format_size(std::uint64_t bytes);

}  // namespace cukiln
