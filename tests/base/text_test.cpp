#include "base/text.h"

#include "base/hash.h"
#include "support/actor.h"

namespace cukiln {
namespace {

TEST(ShellQuote, SurvivesTheShell) {
  SKIP_ON_WINDOWS("sh");
  for (const std::string word : {"", "a b", "it's", "$(id) `id` \\ \"", "*", "é\n~"}) {
    EXPECT_EQ(
        platform::output_of({.argv = platform::shell_command("printf %s " + shell_quote(word))}),
        word);
  }
}

TEST(ParseSize, ReadsWhatPeopleType) {
  EXPECT_EQ(parse_size("20G"), 20ULL << 30);
  EXPECT_EQ(parse_size("1.5 GiB"), 3ULL << 29);
  EXPECT_EQ(parse_size("500mb"), 500ULL << 20);
  EXPECT_EQ(parse_size("4096"), 4096U);
  for (const char* bad : {"", "G", "-1G", "1,5G", "5km", "9999999999T"})
    EXPECT_FALSE(parse_size(bad)) << bad;
}

TEST(Hasher, IsSha256AndDelimitsFields) {
  EXPECT_EQ(sha256("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_NE(Hasher().field("ab").field("c").digest(), Hasher().field("a").field("bc").digest());
}

}  // namespace
}  // namespace cukiln
