// HTTP and HTTPS requests. Honours http_proxy, https_proxy, no_proxy and SSL_CERT_FILE, and sends
// the user and password of a URL as basic authentication. Safe to call from many threads:
// connections stay open, and are shared by host.
#pragma once
#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/files.h"

namespace cukiln::http {

using Headers = std::map<std::string, std::string>;

struct Response {
  int status = 0;
  Headers headers;   ///< Names in lower case.
  std::string body;  ///< Empty if Request::on_body took it.

  [[nodiscard]] bool ok() const { return status / 100 == 2; }
};

struct Request {
  std::string method = "GET";
  std::string url;  ///< Already percent-encoded. Its path goes out exactly as written.
  Headers headers;
  std::string_view body;
  fs::path body_file;  ///< Streamed, in place of `body`.
  /// Sees the status and headers of a 2xx answer, before its body.
  std::function<void(const Response&)> on_start;
  /// Takes the body of a 2xx answer. What either callback throws comes out of `send`.
  Sink on_body;
  std::chrono::milliseconds connect_timeout{10'000};
  std::chrono::milliseconds idle_timeout{60'000};  ///< The longest wait for the next byte.
  std::stop_token stop;                            ///< Ends the request with a TransportError.
};

/// No whole answer came. Its text holds no credential.
struct TransportError : Error {
  using Error::Error;
};

/// Returns whatever status the server gave. GET and HEAD follow redirects, never from HTTPS to
/// HTTP, and take no header but Range to another host.
Response send(const Request& request);

/// Percent-encodes all but letters, digits and "-._~", and the characters of `keep`.
std::string encode(std::string_view text, std::string_view keep = "");

}  // namespace cukiln::http
