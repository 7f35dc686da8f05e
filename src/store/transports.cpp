#include "store/transports.h"

#include <openssl/hmac.h>

#include <array>
#include <chrono>

#include "base/hash.h"
#include "base/http.h"
#include "base/masking.h"
#include "platform/system.h"

namespace cukiln::store {
namespace {

using namespace std::chrono_literals;
using platform::variable;

// A cache that is slower than this is not worth waiting for.
constexpr auto kPatience = 3s;
constexpr std::size_t kLeastBytesPerSecond = 100'000;

using RequestFor = std::function<http::Request(const char* method, const std::string& name)>;

[[noreturn]] void refuse(const http::Request& request, const http::Response& response) {
  // S3 turns away a request that is meant for another region, and names the right one.
  const auto region = response.headers.find("x-amz-bucket-region");
  const bool moved = region != response.headers.end() &&
                     (response.status == 301 || response.body.contains("region"));
  throw Error(fmt("{} {} answered {}{}", request.method, mask_url(request.url), response.status,
                  moved ? fmt("; the bucket needs AWS_REGION={}", region->second) : ""));
}

bool download(http::Request request, const Sink& sink, bool forbidden_means_missing) {
  const auto started = std::chrono::steady_clock::now();
  std::size_t received = 0;
  request.connect_timeout = request.idle_timeout = kPatience;
  request.on_body = [&](std::string_view piece) {
    received += piece.size();
    if (std::chrono::steady_clock::now() - started >
        kPatience + 1s * (received / kLeastBytesPerSecond)) {
      throw Error(fmt("{} is too slow", mask_url(request.url)));
    }
    sink(piece);
  };
  const http::Response response = http::send(request);
  if (response.ok()) return true;
  if (response.status == 404) return false;
  if (response.status == 403 && forbidden_means_missing && response.body.contains("AccessDenied"))
    return false;
  refuse(request, response);
}

void upload(const RequestFor& request_for, const std::string& name, const fs::path& file,
            bool dav) {
  const auto send = [](http::Request request) {
    request.connect_timeout = kPatience;
    request.idle_timeout = 10s;
    return http::send(request);
  };
  http::Request request = request_for("PUT", name);
  request.body_file = file;
  http::Response response = send(request);
  // Servers differ in how they say that the folder is missing; nginx says 500.
  if (dav && std::ranges::contains(std::array{403, 404, 409, 500}, response.status)) {
    std::size_t end = 0;
    do {
      send(request_for("MKCOL", name.substr(0, end)));
      end = name.find('/', end) + 1;
    } while (end != 0);
    response = send(request);
  }
  if (!response.ok()) refuse(request, response);
}

Transport over_http(const RequestFor& request_for, bool s3) {
  // S3 answers 403 for a missing key to whoever may not list the bucket.
  return {.get = [=](const std::string& name,
                     const Sink& sink) { return download(request_for("GET", name), sink, s3); },
          .put = [=](const std::string& name,
                     const fs::path& file) { upload(request_for, name, file, !s3); }};
}

std::string hmac(std::string_view key, std::string_view text) {
  std::string code(32, '\0');
  HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
       reinterpret_cast<const unsigned char*>(text.data()), text.size(),
       reinterpret_cast<unsigned char*>(code.data()), nullptr);
  return code;
}

/// Trimmed, since a secret that was read from a file often ends in a newline.
std::string first_set(std::initializer_list<const char*> names, const std::string& otherwise = "") {
  for (const char* name : names) {
    if (std::string value(trim(variable(name))); !value.empty()) return value;
  }
  return otherwise;
}

struct AwsIdentity {
  std::string key_id;
  std::string secret;
  std::string region;
};

/// The Signature Version 4 of a request to S3 with no query. `headers` are all signed: their names
/// are in lower case, and include host, x-amz-date and x-amz-content-sha256.
std::string s3_authorization(const AwsIdentity& identity, const std::string& method,
                             const std::string& encoded_path, const http::Headers& headers) {
  std::string canonical = method + "\n" + encoded_path + "\n\n";
  Strings names;
  for (const auto& [name, value] : headers) {
    canonical += name + ":" + value + "\n";
    names.push_back(name);
  }
  canonical += "\n" + join(names, ";") + "\n" + headers.at("x-amz-content-sha256");
  const std::string& time = headers.at("x-amz-date");
  const Strings scope{time.substr(0, 8), identity.region, "s3", "aws4_request"};
  std::string key = "AWS4" + identity.secret;
  for (const std::string& part : scope) key = hmac(key, part);
  const std::string text =
      fmt("AWS4-HMAC-SHA256\n{}\n{}\n{}", time, join(scope, "/"), sha256(canonical));
  return fmt("AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={}", identity.key_id,
             join(scope, "/"), join(names, ";"), to_hex(hmac(key, text)));
}

}  // namespace

Transport folder_transport(const fs::path& folder) {
  return {.get =
              [folder](const std::string& name, const Sink& sink) {
                if (!fs::exists(folder / name)) return false;
                read_in_pieces(folder / name, sink);
                return true;
              },
          .put =
              [folder](const std::string& name, const fs::path& file) {
                fs::create_directories((folder / name).parent_path());
                replace_in_pieces(folder / name,
                                  [&](const Sink& sink) { read_in_pieces(file, sink); });
              }};
}

Transport http_transport(const std::string& url) {
  // Names are appended to it, and would all end up in the query of one file.
  if (url.find_first_of("?#") != std::string::npos) {
    throw Error({.message = "the address of the remote cache cannot hold `?` or `#`",
                 .hint = "put a token in CUKILN_REMOTE_TOKEN; in a password, write %3F and %23",
                 .exit = Exit::kUsage});
  }
  return over_http(
      [url](const char* method, const std::string& name) {
        http::Request request{.method = method, .url = url + "/" + http::encode(name, "/")};
        if (const std::string token = variable("CUKILN_REMOTE_TOKEN"); !token.empty()) {
          request.headers["Authorization"] = "Bearer " + token;
        }
        return request;
      },
      false);
}

std::string aws_bucket_url(const std::string& bucket, const std::string& region) {
  const std::string service =
      fmt("s3.{}.amazonaws.com{}", region, region.starts_with("cn-") ? ".cn" : "");
  // As part of a host name, a dot would not match the certificate.
  return bucket.contains('.') ? fmt("https://{}/{}", service, bucket)
                              : fmt("https://{}.{}", bucket, service);
}

Transport s3_transport(const std::string& place) {
  const AwsIdentity identity{
      .key_id = first_set({"AWS_ACCESS_KEY_ID"}),
      .secret = first_set({"AWS_SECRET_ACCESS_KEY"}),
      .region = first_set({"AWS_REGION", "AWS_DEFAULT_REGION"}, "us-east-1")};
  const std::string bucket = place.substr(0, place.find('/'));
  // It becomes part of a host name.
  if (bucket.empty() || http::encode(bucket) != bucket) {
    throw Error({.message = "the address of the remote cache names no bucket",
                 .hint = "write s3://BUCKET/PREFIX, and give credentials in AWS_ variables",
                 .exit = Exit::kUsage});
  }
  std::string base = first_set({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"});
  while (base.ends_with('/')) base.pop_back();
  base = base.empty() ? aws_bucket_url(bucket, identity.region) : base + "/" + bucket;
  base += http::encode(place.substr(bucket.size()), "/");
  return over_http(
      [=](const char* method, const std::string& name) {
        http::Request request{.method = method, .url = base + "/" + http::encode(name, "/")};
        if (identity.key_id.empty()) return request;
        const std::size_t host = request.url.find("://") + 3;
        const std::size_t path = request.url.find('/', host);
        const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
        request.headers = {{"host", request.url.substr(host, path - host)},
                           {"x-amz-content-sha256", "UNSIGNED-PAYLOAD"},
                           {"x-amz-date", fmt("{:%Y%m%dT%H%M%SZ}", now)}};
        if (const std::string token = first_set({"AWS_SESSION_TOKEN"}); !token.empty()) {
          request.headers["x-amz-security-token"] = token;
        }
        request.headers["authorization"] =
            s3_authorization(identity, method, request.url.substr(path), request.headers);
        return request;
      },
      true);
}

}  // namespace cukiln::store
