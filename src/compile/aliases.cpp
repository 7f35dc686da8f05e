#include "compile/aliases.h"

#include "compile/words.h"

namespace cukiln::compile {
namespace {

bool continues_name(char c) {
  return is_identifier_char(c) || c == '.' || c == '-' || c == '+' ||
         static_cast<unsigned char>(c) >= 0x80;
}

/// Whether a path can start after `before`: not in the middle of another, but after "-I".
bool path_can_start(std::string_view before) {
  std::size_t start = before.size();
  while (start > 0 && (continues_name(before[start - 1]) || before[start - 1] == '/')) --start;
  const std::string_view run = before.substr(start);
  return run.empty() || (run.starts_with('-') && !run.contains('/') && !run.ends_with('.'));
}

}  // namespace

bool is_whole_path(std::string_view text, std::size_t offset, std::size_t length) {
  const std::size_t end = offset + length;
  return (end >= text.size() || !continues_name(text[end])) &&
         (text[offset] != '/' || path_can_start(text.substr(0, offset)));
}

void Aliases::add(std::string name, std::string token) {
  const auto shorter = std::ranges::find_if(
      aliases_, [&](const Alias& other) { return other.name.size() < name.size(); });
  aliases_.insert(shorter, {std::move(name), std::move(token)});
}

std::string Aliases::encode(std::string_view text) const {
  std::string result(text);
  for (const auto& [name, token] : aliases_) {
    std::string next;
    std::size_t copied = 0;
    for (std::size_t at = 0; (at = find_text(result, name, at)) != kNowhere; at += name.size()) {
      if (!is_whole_path(result, at, name.size())) continue;
      next.append(result, copied, at - copied).append(token);
      copied = at + name.size();
    }
    if (copied != 0) result = std::move(next.append(result, copied));
  }
  return result;
}

std::string Aliases::decode(std::string_view text) const {
  std::string result(text);
  for (const auto& [name, token] : aliases_) {
    if (find_text(result, token) != kNowhere) result = replace_all(result, token, name);
  }
  return result;
}

}  // namespace cukiln::compile
