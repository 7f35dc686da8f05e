#include "base/url.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "base/http.h"
#include "base/masking.h"
#include "base/text.h"

namespace cukiln::http {
namespace {

constexpr auto kNone = std::string_view::npos;

std::string decode(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned char byte = 0;
    const char* digits = text.data() + i + 1;
    const bool escape = text[i] == '%' && i + 2 < text.size() &&
                        std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    plain += escape ? static_cast<char>(byte) : text[i];
    if (escape) i += 2;
  }
  return plain;
}

std::string setting(const std::string& upper_name) {
  for (const std::string& name : {lowercase(upper_name), upper_name}) {
    const char* value = std::getenv(name.c_str());
    if (value != nullptr && *value != 0) return std::string(trim(value));
  }
  return "";
}

std::optional<std::uint64_t> parse_ipv4(std::string_view text) {
  const Strings bytes = split(text, '.');
  std::uint64_t address = 0;
  for (const std::string& digits : bytes) {
    const auto byte = parse_number<std::uint8_t>(digits);
    if (!byte || bytes.size() != 4) return std::nullopt;
    address = address << 8 | *byte;
  }
  return bytes.empty() ? std::nullopt : std::optional(address);
}

/// `network` is such as "10.0.0.0/8".
bool is_in_network(std::string_view host, std::string_view network) {
  const std::size_t slash = network.find('/');
  const auto address = parse_ipv4(host);
  const auto start = parse_ipv4(network.substr(0, slash));
  const auto bits = parse_number<unsigned>(network.substr(slash + 1));
  return address && start && bits && *bits <= 32 && (*address ^ *start) >> (32 - *bits) == 0;
}

bool bypasses_proxy(const Url& url) {
  const Strings entries = split(replace_all(lowercase(setting("NO_PROXY")), " ", ","), ',');
  return std::ranges::any_of(entries, [&](std::string_view name) {
    if (name == "*") return true;
    if (name.contains('/')) return is_in_network(url.host, name);
    const std::string port = fmt(":{}", url.port);
    if (name.ends_with(port)) name.remove_suffix(port.size());
    while (name.starts_with('*') || name.starts_with('.')) name.remove_prefix(1);
    return !name.empty() && (url.host == name || url.host.ends_with(fmt(".{}", name)));
  });
}

}  // namespace

Url Url::parse(std::string_view text) {
  const auto invalid = [text] {
    return Error({.message = fmt("`{}` is not an http:// or https:// address", mask_url(text)),
                  .exit = Exit::kUsage});
  };
  std::string_view rest = trim(text).substr(0, trim(text).find('#'));
  const std::size_t colon = rest.find("://");
  Url url{.scheme = lowercase(rest.substr(0, colon))};
  if (colon == kNone || (url.scheme != "http" && url.scheme != "https") ||
      std::ranges::any_of(rest, [](unsigned char c) { return c < ' '; })) {
    throw invalid();
  }
  rest.remove_prefix(colon + 3);
  std::string_view host = rest.substr(0, rest.find_first_of("/?"));
  url.target = replace_all(rest.substr(host.size()), " ", "%20");
  if (!url.target.starts_with('/')) url.target.insert(0, "/");
  if (const std::size_t at = host.rfind('@'); at != kNone) {
    const std::size_t end = std::min(host.find(':'), at);
    url.user = decode(host.substr(0, end));
    if (end < at) url.password = decode(host.substr(end + 1, at - end - 1));
    host.remove_prefix(at + 1);
  }
  url.port = url.scheme == "https" ? 443 : 80;
  if (const std::size_t at = host.rfind(':'); at != kNone && !host.ends_with(']')) {
    url.port = parse_number<std::uint16_t>(host.substr(at + 1)).value_or(0);
    host = host.substr(0, at);
  }
  url.host = lowercase(host.starts_with('[') ? host.substr(1, host.size() - 2) : host);
  if (url.host.empty() || url.port == 0) throw invalid();
  return url;
}

std::string Url::origin() const {
  return fmt("{}://{}:{}", scheme, host.contains(':') ? "[" + host + "]" : host, port);
}

Url Url::follow(const std::string& location) const {
  const std::string path = target.substr(0, target.find('?'));
  const bool absolute = location.find("://") < location.find_first_of("/?");
  Url next = parse(absolute                     ? location
                   : location.starts_with("//") ? scheme + ":" + location
                   : location.starts_with('/')
                       ? origin() + location
                       : origin() + path.substr(0, path.rfind('/') + 1) + location);
  if (next.origin() == origin() && next.user.empty()) {
    next.user = user;
    next.password = password;
  }
  return next;
}

std::optional<Url> proxy_for(const Url& url) {
  std::string proxy = setting(url.scheme == "https" ? "HTTPS_PROXY" : "HTTP_PROXY");
  if (proxy.empty() && !setting("ALL_PROXY").starts_with("socks")) proxy = setting("ALL_PROXY");
  if (proxy.empty() || bypasses_proxy(url)) return std::nullopt;
  Url chosen = Url::parse(proxy.contains("://") ? proxy : "http://" + proxy);
  if (chosen.scheme == "https" && !chosen.user.empty()) {
    throw Error({.message = fmt("cannot sign in to the proxy {}", mask_url(proxy)),
                 .cause = "cukiln has no TLS to a proxy, so the password would go out in clear",
                 .hint = "if the proxy takes plain HTTP, write its address with http://",
                 .exit = Exit::kUsage});
  }
  return chosen;
}

std::string encode(std::string_view text, std::string_view keep) {
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool plain =
        std::isalnum(byte) != 0 || std::string_view("-._~").contains(c) || keep.contains(c);
    encoded += plain ? std::string(1, c) : fmt("%{:02X}", byte);
  }
  return encoded;
}

}  // namespace cukiln::http
