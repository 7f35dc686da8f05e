// The store, against a real nginx and a real S3 server, all on loopback.
#include <netinet/in.h>
#include <sys/socket.h>

#include <thread>

#include "platform/descriptor.h"
#include "store/fixture.h"
#include "store/transports.h"
#include "support/waiting.h"

namespace cukiln::store {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

/// A loopback port that accepts connections and never answers, until it is destroyed.
class SilentPort {
 public:
  SilentPort() : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    EXPECT_EQ(bind(socket_.get(), reinterpret_cast<sockaddr*>(&address), size), 0);
    listen(socket_.get(), 8);
    getsockname(socket_.get(), reinterpret_cast<sockaddr*>(&address), &size);
    address_ = fmt("127.0.0.1:{}", ntohs(address.sin_port));
  }
  [[nodiscard]] std::string address() const { return address_; }

 private:
  platform::Descriptor socket_;
  std::string address_;
};

class ServerTest : public StoreTest {
 protected:
  /// Runs a server until the test ends, and waits for `url` to give `status`.
  void serve(const Strings& argv, const std::string& url, int status) {
    server_ = std::jthread([argv, this](const std::stop_token& stop) {
      platform::run({.argv = argv, .dir = dir(), .stop = stop});
    });
    ASSERT_TRUE(testing::eventually([&] {
      return run({"curl", "-kso/dev/null", "-w%{http_code}", url}).out == std::to_string(status);
    })) << argv[0]
        << " did not start";
  }

 private:
  std::jthread server_;
};

TEST_F(ServerTest, AHungRemoteIsAskedOnce) {
  const SilentPort port;
  set("CUKILN_REMOTE", "http://user:hunter2@" + port.address());
  EXPECT_FALSE(Store().find(kKey));
  const Store store;
  EXPECT_THAT(store.remote()->last_failure(), HasSubstr(port.address()));
  EXPECT_NE(run({"grep", "-r", "hunter2", home()}).status, 0);

  fs::remove(store.remote()->state_folder() / "failure");
  EXPECT_FALSE(store.find(kKey));
  store.put(kKey, EntryWriter().add("part", "text"));
  EXPECT_EQ(store.upload_queue(true), 1U);
  EXPECT_EQ(store.remote()->last_failure(), "") << "it was asked again";
}

TEST_F(ServerTest, ASlowRemoteIsGivenUp) {
  const std::string address = SilentPort().address();
  write("slow.py", R"(import http.server, sys, time
class Slow(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        time.sleep(0.6)
        self.send_error(404)
http.server.HTTPServer(("127.0.0.1", int(sys.argv[1].split(":")[1])), Slow).serve_forever()
)");
  serve({fs::path(CUKILN_CMAKE).replace_filename("python"), "slow.py", address},
        "http://" + address, 404);
  set("CUKILN_REMOTE", "http://" + address);
  const Store store;
  for (int i = 0; i < 3; ++i) EXPECT_FALSE(store.find(kKey));
  EXPECT_THAT(store.remote()->last_failure(), HasSubstr("half a second"));
}

TEST_F(ServerTest, WorksWithWebDavOverTls) {
  const std::string address = SilentPort().address();
  write("users", "ci:{PLAIN}p@ss\n");
  write("nginx.conf",
        fmt(R"(daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
http {{
  access_log off; client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
  server {{ listen {} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem; root dav; dav_methods PUT MKCOL; client_max_body_size 0; auth_basic x; auth_basic_user_file users; }}
}})",
            address));
  fs::create_directory(dir() / "dav");
  run({"openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", "key.pem", "-out",
       "cert.pem", "-subj", "/CN=cache", "-addext", "subjectAltName=IP:127.0.0.1"});
  serve({"/usr/sbin/nginx", "-p", dir(), "-c", "nginx.conf"}, "https://" + address, 401);
  set("CUKILN_REMOTE", "https://ci:p%40ss@" + address + "/cache/");
  EXPECT_EQ(round_trip("to an unknown authority"), "");
  fs::remove_all(home());
  set("SSL_CERT_FILE", dir() / "cert.pem");
  EXPECT_EQ(round_trip("over WebDAV"), "over WebDAV");
  set("CUKILN_REMOTE", "https://ci:wrong@" + address + "/cache");
  EXPECT_EQ(round_trip("refused"), "");
  EXPECT_THAT(Store().remote()->last_failure(), HasSubstr("401"));
}

TEST(S3, ABucketsHostFollowsItsRegionAndName) {
  EXPECT_EQ(aws_bucket_url("b", "eu-west-1"), "https://b.s3.eu-west-1.amazonaws.com");
  EXPECT_EQ(aws_bucket_url("a.b", "eu-west-1"), "https://s3.eu-west-1.amazonaws.com/a.b");
  EXPECT_EQ(aws_bucket_url("b", "cn-north-1"), "https://b.s3.cn-north-1.amazonaws.com.cn");
}

TEST_F(ServerTest, WorksWithS3) {
  const fs::path tools = testing::source_dir() / ".dev" / "s3";
  const auto made = run(
      {"bash", "-c",
       R"(source "$0/tools/environment.sh"; ensure_environment "$0/.dev" s3 "$0/tests/store/s3.txt")",
       testing::source_dir()});
  ASSERT_EQ(made.status, 0) << made;
  const std::string address = SilentPort().address();
  fs::create_directories(dir() / "data/bucket");
  for (const char* name : {"AWS_ACCESS_KEY_ID", "MINIO_ROOT_USER"}) set(name, "cukiln");
  for (const char* name : {"AWS_SECRET_ACCESS_KEY", "MINIO_ROOT_PASSWORD"})
    set(name, "not-a-real-secret");
  for (const char* name : {"MINIO_UPDATE", "MINIO_BROWSER"}) set(name, "off");
  serve({tools / "bin/minio", "server", "data", "--address", address, "--certs-dir", "certs"},
        "http://" + address + "/minio/health/cluster", 200);
  set("AWS_ENDPOINT_URL", "http://" + address);
  set("CUKILN_REMOTE", "s3://bucket/a prefix");
  EXPECT_EQ(round_trip("over S3"), "over S3") << Store().remote()->last_failure();
  EXPECT_FALSE(Store().find(kKey));
  EXPECT_EQ(Store().remote()->last_failure(), "");
  set("AWS_SECRET_ACCESS_KEY", "wrong");
  EXPECT_EQ(round_trip("refused"), "");
  EXPECT_THAT(Store().remote()->last_failure(), HasSubstr("403"));
}

}  // namespace
}  // namespace cukiln::store
