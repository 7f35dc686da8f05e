// HTTP and HTTPS addresses, and the proxy for each.
#pragma once
#include <optional>
#include <string>
#include <string_view>

namespace cukiln::http {

struct Url {
  std::string scheme;  ///< "http" or "https".
  std::string user;    ///< Decoded, as is the password.
  std::string password;
  std::string host;  ///< An IPv6 address has no brackets.
  int port = 0;
  std::string target;  ///< Path and query, as written.

  /// Throws, without the credentials, if it is not an HTTP or HTTPS address.
  static Url parse(std::string_view text);
  /// "https://host:443".
  [[nodiscard]] std::string origin() const;
  /// Where a Location header leads. The credentials stay only within one origin.
  [[nodiscard]] Url follow(const std::string& location) const;
};

/// By http_proxy, https_proxy, all_proxy and no_proxy, in lower or upper case.
std::optional<Url> proxy_for(const Url& url);

}  // namespace cukiln::http
