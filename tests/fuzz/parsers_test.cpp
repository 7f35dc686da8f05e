// A quick, seeded slice of ./dev fuzz, which also keeps its seeds real.
#include "fuzz/parsers.h"

#include <gtest/gtest.h>

#include <random>

namespace cukiln::testing {
namespace {

class Parsers : public ::testing::TestWithParam<Parser> {};

TEST_P(Parsers, AcceptRealInputAndRefuseDamageWithAnError) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (const std::string& seed : GetParam().seeds()) {
    ASSERT_NE(seed, "");
    ASSERT_NO_THROW(GetParam().read(seed)) << seed;
    for (int round = 0; round < 300; ++round) {
      std::string damaged = seed;
      const std::size_t at = random() % seed.size();
      if (round % 3 == 0) damaged.resize(at);
      if (round % 3 == 1) damaged.erase(at, 1 + random() % 16);
      if (round % 3 == 2) damaged[at] = static_cast<char>(random());
      ASSERT_NO_THROW(accepts(GetParam(), damaged)) << ::testing::PrintToString(damaged);
    }
  }
}

TEST_P(Parsers, SurviveAnyDepthOfNesting) {
  for (const std::string& seed : GetParam().seeds()) {
    for (const auto& [open, close] : {std::pair("[", "]"), std::pair("<a b='/>'>", "</a>")}) {
      const std::string many(100'000, '*');
      const std::string nest = replace_all(many, "*", open) + replace_all(many, "*", close);
      EXPECT_NO_THROW(accepts(GetParam(), nest));
      EXPECT_NO_THROW(accepts(GetParam(), replace_all(seed, "1.5", nest)));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Parsers, ::testing::ValuesIn(parsers().begin(), parsers().end()),
                         [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace cukiln::testing
