#include "base/http.h"

#define CPPHTTPLIB_OPENSSL_SUPPORT
// OpenSSL checks the chain and the name against the roots of Windows. This second check would also
// refuse every certificate whose revocation list is out of reach, as a company's own often is.
#define CPPHTTPLIB_DISABLE_WINDOWS_AUTOMATIC_ROOT_CERTIFICATES_UPDATE
#define CPPHTTPLIB_RECV_BUFSIZ std::size_t{1 << 17}
#include <httplib.h>

#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/masking.h"
#include "base/text.h"
#include "base/url.h"
#include "platform/interrupt.h"

namespace cukiln::http {
namespace {

constexpr int kMostRedirects = 10;
/// Marks the request itself, as against the CONNECT that opens a tunnel for it.
constexpr const char* kOwnRequest = "X-Cukiln-Own";

/// The linked OpenSSL knows only the folder that it was built in.
void trust_system_roots(httplib::Client& client) {
  const char* file = std::getenv("SSL_CERT_FILE");
  const char* folder = std::getenv("SSL_CERT_DIR");
  // Given no path, the library asks Windows for its roots.
  if (kWindows && file == nullptr && folder == nullptr) return;
  std::string bundle = file != nullptr ? file : "";
  for (const char* known :
       {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
        "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (!kWindows && bundle.empty() && fs::exists(known)) bundle = known;
  }
  client.set_ca_cert_path(bundle, folder != nullptr ? folder : kWindows ? "" : "/etc/ssl/certs");
}

std::unique_ptr<httplib::Client> connect(const Url& url, const std::optional<Url>& proxy) {
  platform::survive_broken_pipes();
  if (url.scheme == "https") OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
  auto client = std::make_unique<httplib::Client>(url.origin());
  if (url.scheme == "https") trust_system_roots(*client);
  client->set_keep_alive(true);
  client->set_tcp_nodelay(true);
  client->set_path_encode(false);
  client->set_decompress(false);
  client->set_payload_max_length(SIZE_MAX);
  if (proxy) {
    client->set_proxy(proxy->host, proxy->port);
    client->set_proxy_basic_auth(proxy->user, proxy->password);
  }
  // The library would send the proxy's password through the tunnel too.
  client->set_header_writer(
      [tunnel = url.scheme == "https"](httplib::Stream& stream, httplib::Headers& headers) {
        httplib::Headers sent = headers;
        if (sent.erase(kOwnRequest) != 0 && tunnel) sent.erase("Proxy-Authorization");
        return httplib::detail::write_headers(stream, sent);
      });
  return client;
}

/// Idle connections, by origin and proxy.
class Pool {
 public:
  /// Never destroyed: other threads may still be using it at exit.
  static Pool& instance() {
    static Pool& pool = *new Pool;
    return pool;
  }
  std::unique_ptr<httplib::Client> take(const std::string& key) {
    const std::scoped_lock lock(mutex_);
    auto node = idle_.extract(key);
    return node ? std::move(node.mapped()) : nullptr;
  }
  void give(const std::string& key, std::unique_ptr<httplib::Client> client) {
    const std::scoped_lock lock(mutex_);
    idle_.emplace(key, std::move(client));
  }

 private:
  /// Each thread builds the library's std::regex, and that fills a table of libstdc++ with no lock.
  Pool() {
    const auto& table = std::use_facet<std::ctype<char>>(std::locale());
    for (int code = 0; code < 256; ++code) table.narrow(static_cast<char>(code), 0);
  }

  std::mutex mutex_;
  std::multimap<std::string, std::unique_ptr<httplib::Client>> idle_;
};

void attach_body(httplib::Request& out, const Request& request) {
  if (request.body_file.empty()) {
    out.body = request.body;
    return;
  }
  const auto file = std::make_shared<std::ifstream>(request.body_file, std::ios::binary);
  if (!*file) throw_errno("read " + request.body_file.string());
  out.content_length_ = fs::file_size(request.body_file);
  out.content_provider_ = [file](std::size_t offset, std::size_t length, httplib::DataSink& sink) {
    std::string piece(std::min<std::size_t>(length, 1 << 18), '\0');
    file->seekg(static_cast<std::streamoff>(offset));
    return file->read(piece.data(), std::ssize(piece)) && sink.write(piece.data(), piece.size());
  };
}

void take_head(Response& response, const httplib::Response& head) {
  response.status = head.status;
  for (const auto& [name, value] : head.headers) response.headers[lowercase(name)] = value;
}

void stop_at_interrupt(httplib::Client& client, const std::stop_token& ended) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any sleeper;
  while (!sleeper.wait_for(lock, ended, std::chrono::milliseconds(50),
                           [&] { return ended.stop_requested(); })) {
    if (platform::is_interrupted()) client.stop();
  }
}

/// One request and its answer, with no redirect.
Response exchange(const Request& request, const Url& url, const Headers& headers) {
  httplib::Request out;
  out.method = request.method;
  out.path = url.target;
  for (const auto& [name, value] : headers) {
    // The library would send no such header, and then wait for an answer.
    const std::string trimmed(trim(value));
    if (!httplib::detail::fields::is_field_value(trimmed)) {
      throw TransportError(
          Problem{.message = fmt("cannot {} {}", request.method, mask_url(request.url)),
                  .cause = fmt("its {} header holds a control character", name)});
    }
    out.headers.emplace(name, trimmed);
  }
  out.set_header(kOwnRequest, "1");
  if (!out.has_header("User-Agent")) out.set_header("User-Agent", "cukiln/" CUKILN_VERSION);
  if (!out.has_header("Accept-Encoding")) out.set_header("Accept-Encoding", "identity");
  if (!url.user.empty() && !out.has_header("Authorization")) {
    out.headers.insert(httplib::make_basic_authentication_header(url.user, url.password));
  }
  attach_body(out, request);

  Response response;
  std::exception_ptr failure;
  const auto guarded = [&](const auto& step) {
    try {
      step();
    } catch (...) {
      failure = std::current_exception();
    }
    return !failure && !request.stop.stop_requested();
  };
  out.response_handler = [&](const httplib::Response& head) {
    return guarded([&] {
      take_head(response, head);
      if (response.ok() && request.on_start) request.on_start(response);
    });
  };
  out.content_receiver = [&](const char* data, std::size_t size, std::size_t, std::size_t) {
    return guarded([&] {
      if (response.ok() && request.on_body) return request.on_body({data, size});
      if (response.ok() || response.body.size() < (1 << 20)) response.body.append(data, size);
    });
  };

  const std::optional<Url> proxy = proxy_for(url);
  const std::string key = url.origin() + (proxy ? proxy->origin() : "");
  std::unique_ptr<httplib::Client> client = Pool::instance().take(key);
  if (!client) client = connect(url, proxy);
  client->set_connection_timeout(request.connect_timeout);
  client->set_read_timeout(request.idle_timeout);
  client->set_write_timeout(request.idle_timeout);

  httplib::Response in;
  httplib::Error error = httplib::Error::Canceled;
  bool done = false;
  if (!request.stop.stop_requested()) {
    const std::stop_callback cancel(request.stop, [&] { client->stop(); });
    const std::jthread watcher(
        [&](const std::stop_token& ended) { stop_at_interrupt(*client, ended); });
    done = client->send(out, in, error);
  }
  platform::throw_if_interrupted();
  if (failure) std::rethrow_exception(failure);
  if (!done) {
    throw TransportError(
        Problem{.message = fmt("cannot {} {}", request.method, mask_url(request.url)),
                .cause = lowercase(httplib::to_string(error)) +
                         (proxy ? fmt(" (through the proxy {})", proxy->origin()) : ""),
                .hint = error == httplib::Error::SSLServerVerification
                            ? "if the server uses your own certificate authority, set SSL_CERT_FILE"
                            : ""});
  }
  take_head(response, in);
  Pool::instance().give(key, std::move(client));
  return response;
}

}  // namespace

Response send(const Request& request) {
  Url url = Url::parse(request.url);
  Headers headers = request.headers;
  for (int redirects = 0;; ++redirects) {
    Response response = exchange(request, url, headers);
    if ((request.method != "GET" && request.method != "HEAD") || response.status / 100 != 3 ||
        !response.headers.contains("location")) {
      return response;
    }
    const Url next = url.follow(response.headers["location"]);
    if (redirects == kMostRedirects || (url.scheme == "https" && next.scheme != "https")) {
      throw TransportError(
          Problem{.message = fmt("cannot {} {}", request.method, mask_url(request.url)),
                  .cause = redirects == kMostRedirects ? "it redirects without end"
                                                       : "it redirects from HTTPS to HTTP"});
    }
    if (next.origin() != url.origin()) {
      std::erase_if(headers, [](const auto& header) { return lowercase(header.first) != "range"; });
    }
    url = next;
  }
}

}  // namespace cukiln::http
