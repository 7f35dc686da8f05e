#define BOOST_TEST_MODULE cases
#define BOOST_TEST_DYN_LINK
#include <boost/test/unit_test.hpp>
#include <cstdlib>

namespace unit_test = boost::unit_test;

bool has_gpu(unit_test::test_unit_id) { return false; }

BOOST_AUTO_TEST_CASE(passes) { BOOST_CHECK(true); }

BOOST_AUTO_TEST_SUITE(host)
BOOST_AUTO_TEST_CASE(expected_failure, *unit_test::expected_failures(1)) { BOOST_CHECK(false); }
BOOST_AUTO_TEST_CASE(disabled, *unit_test::disabled()) { BOOST_CHECK(false); }
BOOST_AUTO_TEST_CASE(fails) { BOOST_CHECK_EQUAL(2 + 2, 5); }
BOOST_AUTO_TEST_CASE(exits) { std::exit(0); }
BOOST_AUTO_TEST_CASE(crashes) { std::abort(); }
BOOST_AUTO_TEST_CASE(dependent, *unit_test::depends_on("passes")) { BOOST_CHECK(true); }
BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(device, *unit_test::precondition(has_gpu))
BOOST_AUTO_TEST_CASE(launches) { BOOST_CHECK(false); }
BOOST_AUTO_TEST_SUITE_END()
