#include "base/url.h"

#include "base/error.h"
#include "base/masking.h"
#include "support/sandbox.h"

namespace cukiln::http {
namespace {

TEST(Url, KeepsCredentialsWithinOneOrigin) {
  const Url url = Url::parse("HTTPS://me:p%40ss@[::1]:8443/a/b?c=d");
  EXPECT_EQ(url.origin(), "https://[::1]:8443");
  EXPECT_EQ(url.password, "p@ss");
  EXPECT_EQ(url.follow("e").target, "/a/e");
  EXPECT_EQ(url.follow("/e").password, "p@ss");
  EXPECT_EQ(url.follow("https://localhost/e").origin(), "https://localhost:443");
  EXPECT_EQ(url.follow("//localhost/e").password, "");
  EXPECT_THROW(Url::parse("ftp://localhost"), Error);
}

TEST(Url, IsMaskedWhateverItsCredentialsHold) {
  const std::pair<std::string, std::string> cases[] = {
      {"me:secret@host/a", "***@host/a"},
      {"me:se/cr@et@host/a", "***@host/a"},
      {"me:se@cr/et@host/a", "***@host/a"},
      {"first.last:1234/secret@host/a", "***@host/a"},
      {"sec/ret@host/a", "***@host/a"},
      {"me:1234?secret@host:80/a", "***"},
      {"token@host/a?sig=x@secret", "***"},
      {"token@host/a?sig=secret", "***@host/a?***"},
      {"host.example/a?sig=x@secret", "host.example/a?***"},
      {"host:80/a?secret", "host:80/a?***"},
      {"host.example/package@1.0?", "host.example/package@1.0?"},
      {"[::1]:80/a@1", "[::1]:80/a@1"},
      {"/folder/a@1", "/folder/a@1"}};
  for (const auto& [typed, shown] : cases) {
    EXPECT_EQ(mask_url("http://" + typed), "http://" + shown);
    EXPECT_EQ(mask_urls("see 'http://" + typed + "' now"), "see 'http://" + shown + "' now");
  }
  EXPECT_EQ(mask_url("me:se cr'et@proxy:3128"), "***@proxy:3128");
}

}  // namespace
}  // namespace cukiln::http
