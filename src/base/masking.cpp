#include "base/masking.h"

#include <algorithm>

namespace cukiln {
namespace {

constexpr auto kNone = std::string::npos;
/// A shorter value would be masked wherever it happens to stand.
constexpr std::size_t kShortestSecret = 6;
constexpr std::size_t kLongestLine = 65536;

/// Such as "example.com" or "[::1]". One with a port could as well be a user and a password.
bool is_bare_host(std::string_view authority) {
  if (authority.contains('@')) return false;
  return authority.starts_with('[') || authority.empty() ||
         (authority.contains('.') && !authority.contains(':'));
}

/// `rest` starts after the scheme.
std::string mask_after_scheme(std::string rest) {
  // Credentials may hold an unescaped `/`, `?` or `@`, so they reach to the last `@`.
  if (const std::size_t at = rest.rfind('@');
      at != kNone && !is_bare_host(std::string_view(rest).substr(0, rest.find_first_of("/?")))) {
    // What follows that `@` could also be the end of a query.
    rest.replace(0, rest.find('?') < at ? kNone : at, "***");
  }
  if (const std::size_t query = rest.find('?'); query != kNone && query + 1 < rest.size())
    rest.replace(query + 1, kNone, "***");
  return rest;
}

}  // namespace

std::string mask_url(std::string_view url) {
  const std::size_t start = url.contains("://") ? url.find("://") + 3 : 0;
  return std::string(url.substr(0, start)) + mask_after_scheme(std::string(url.substr(start)));
}

std::string mask_urls(std::string text) {
  for (std::size_t at = 0; (at = text.find("://", at)) != kNone;) {
    at += 3;
    const std::size_t size = std::min(text.find_first_of(" \t\r\n'\"", at), text.size()) - at;
    text.replace(at, size, mask_after_scheme(text.substr(at, size)));
  }
  return text;
}

MaskedLines::MaskedLines(const Strings& secrets, Sink on_line) : on_line_(std::move(on_line)) {
  for (const std::string& secret : secrets) {
    for (const std::string_view line : lines(secret)) {
      if (trim(line).size() >= kShortestSecret) secrets_.emplace_back(trim(line));
    }
  }
  // One secret may be a part of another.
  std::ranges::sort(secrets_, std::greater(), &std::string::size);
}

std::string MaskedLines::mask(std::string_view line) const {
  std::string masked(line);
  for (const std::string& secret : secrets_) masked = replace_all(masked, secret, "***");
  return mask_urls(std::move(masked));
}

void MaskedLines::add(std::string_view piece) {
  pending_ += piece;
  std::size_t whole = pending_.rfind('\n') + 1;
  if (whole == 0 && pending_.size() > kLongestLine) {
    // A cut inside a secret would hide it from `mask`.
    whole = std::min(pending_.find_last_of(" \t\r"), pending_.size() - 1) + 1;
  }
  for (const std::string_view line : lines(std::string_view(pending_).substr(0, whole)))
    on_line_(mask(line));
  pending_.erase(0, whole);
}

void MaskedLines::finish() {
  if (!pending_.empty()) add("\n");
}

}  // namespace cukiln
