#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>

#include <cstdlib>

TEST_CASE("adds, <a> & \"b\" \\ c") { CHECK(1 + 1 == 2); }
TEST_CASE("a * b") { CHECK(true); }
TEST_CASE("a + b") { CHECK(2 + 2 == 5); }
TEST_CASE("may fail" * doctest::may_fail()) { CHECK(false); }
TEST_CASE("should fail" * doctest::should_fail()) { CHECK(false); }
TEST_CASE("skipped" * doctest::skip()) { CHECK(false); }
TEST_CASE("exits") { std::exit(0); }
TEST_CASE("crashes") { std::abort(); }
TEST_CASE("subcases") {
  SUBCASE("first") { CHECK(true); }
  SUBCASE("second") { CHECK(true); }
}
