// Tests that need three DLLs: one directly, one through that, and one at the first call.
#include <gtest/gtest.h>

#include <fstream>

extern "C" int outer();
extern "C" int late();

TEST(Libraries, Load) { EXPECT_EQ(outer(), 2); }
TEST(Libraries, LoadLate) { EXPECT_EQ(late(), 1); }
TEST(Data, IsThere) { EXPECT_EQ(std::ifstream("data/größe.txt").get(), '1'); }
