#include "base/http.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <thread>

#include "base/url.h"
#include "platform/descriptor.h"
#include "platform/interrupt.h"
#include "platform/link.h"
#include "support/sandbox.h"

namespace cukiln::testing {
namespace {

/// A port on loopback that takes connections, and answers only when told to.
class Http : public ::testing::Test {
 protected:
  void SetUp() override {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    auto* general = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    ASSERT_EQ(bind(port_.get(), general, size) + listen(port_.get(), 1), 0);
    getsockname(port_.get(), general, &size);
    request_.url = fmt("http://127.0.0.1:{}/", ntohs(address.sin_port));
  }

  /// Returns the request.
  std::string answer() const {
    const platform::Descriptor client(accept(port_.get(), nullptr, nullptr));
    std::string head;
    for (char letter = 0; !head.ends_with("\r\n\r\n") && read(client.get(), &letter, 1) == 1;)
      head += letter;
    const std::string_view reply = "HTTP/1.1 401 No\r\nContent-Length: 0\r\n\r\n";
    send(client.get(), reply.data(), reply.size(), MSG_NOSIGNAL);
    return head;
  }

  const platform::Descriptor port_{socket(AF_INET, SOCK_STREAM, 0)};
  http::Request request_;
};

TEST_F(Http, AnEmptyTokenIsSentAndABrokenOneRefused) {
  const std::jthread server([&] { EXPECT_THAT(answer(), HasSubstr("Authorization: Bearer\r\n")); });
  request_.headers["Authorization"] = "Bearer ";
  EXPECT_EQ(http::send(request_).status, 401);
  request_.headers["Authorization"] = "Bearer se\r\ncret";
  try {
    http::send(request_);
    ADD_FAILURE();
  } catch (const Error& error) {
    EXPECT_THAT(describe(error), ::testing::AllOf(HasSubstr("control"), Not(HasSubstr("cret"))));
  }
}

TEST_F(Http, AnInterruptEndsTheWaitForAnAnswer) {
  const auto wait = [&] {
    alarm(30);  // Half of the request's own timeout.
    platform::catch_interrupts();
    std::jthread user([&] {
      [[maybe_unused]] const int left_open = accept(port_.get(), nullptr, nullptr);
      platform::interrupt_self();
    });
    try {
      http::send(request_);
    } catch (const platform::Interrupted&) {
      user.join();
      _exit(42);
    }
  };
  EXPECT_EXIT(wait(), ::testing::ExitedWithCode(42), "");
}

TEST(Proxy, IsChosenAsCurlChoosesIt) {
  const platform::Environment before = platform::environment();
  platform::set_environment({{"http_proxy", "localhost:3128"},
                             {"https_proxy", "https://me:secret@localhost"},
                             {"no_proxy", ".inside.test, 10.16.0.0/12 one.test:81"}});
  const std::pair<const char*, bool> cases[] = {{"a.inside.test", false}, {"notinside.test", true},
                                                {"10.31.0.1", false},     {"10.32.0.1", true},
                                                {"one.test:81", false},   {"one.test", true}};
  for (const auto& [host, proxied] : cases) {
    EXPECT_EQ(http::proxy_for(http::Url::parse(fmt("http://{}", host))).has_value(), proxied)
        << host;
  }
  EXPECT_THROW(http::proxy_for(http::Url::parse("https://one.test")), Error)
      << "the password would go out in clear";
  platform::set_environment(before);
}

}  // namespace
}  // namespace cukiln::testing
