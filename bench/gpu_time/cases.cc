#include <gtest/gtest.h>

bool scales(int count, int rounds);

using Scale = testing::TestWithParam<int>;
TEST_P(Scale, Multiplies) { EXPECT_TRUE(scales(1000 * (GetParam() + 1), 10)); }
INSTANTIATE_TEST_SUITE_P(Sizes, Scale, testing::Range(0, 200));
