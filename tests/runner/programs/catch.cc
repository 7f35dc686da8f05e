#include <catch2/catch.hpp>
#include <cstdlib>

TEST_CASE("adds, and [more]") { REQUIRE(1 + 1 == 2); }
TEST_CASE("a < b") { REQUIRE(2 + 2 == 5); }
TEST_CASE("crashes") { std::abort(); }
TEST_CASE("goes on") { REQUIRE(true); }
TEST_CASE("- dash") { REQUIRE(true); }
TEST_CASE("exclude: \"quoted\" ~ a\\b;") { REQUIRE(true); }
TEST_CASE("a *") { REQUIRE(true); }
TEST_CASE("may fail", "[!mayfail]") { CHECK(false); }
TEST_CASE("exits") {
  CHECK(false);
  std::exit(0);
}
