#include "saxpy/saxpy.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <numeric>
#include <stdexcept>

using Floats = std::vector<float>;

TEST(Host, BlocksCoverEveryElement) {
  EXPECT_EQ(saxpy::block_count(0), 0U);
  EXPECT_EQ(saxpy::block_count(saxpy::kBlockSize), 1U);
  EXPECT_EQ(saxpy::block_count(saxpy::kBlockSize + 1), 2U);
}

TEST(Host, RefusesVectorsOfDifferentSizes) {
  EXPECT_THROW(saxpy::saxpy(1, Floats(2), Floats(3)), std::invalid_argument);
}

TEST(Host, EmptyVectorsNeedNoGpu) {
  EXPECT_TRUE(saxpy::saxpy(1, {}, {}).empty());
  EXPECT_EQ(saxpy::sum({}), 0);
}

TEST(Gpu, SaxpySpansSeveralBlocks) {
  Floats x(1000);
  std::iota(x.begin(), x.end(), 0.0F);
  const Floats result = saxpy::saxpy(2, x, Floats(x.size(), 1));
  for (std::size_t i = 0; i < x.size(); ++i) ASSERT_EQ(result[i], 2 * x[i] + 1) << "at " << i;
}

// Each line of the file holds a, x, y and the result.
TEST(Gpu, SaxpyMatchesTheTable) {
  const char* path = std::getenv("SAXPY_CASES");
  ASSERT_NE(path, nullptr);
  std::ifstream table(path);
  int rows = 0;
  for (float a, x, y, expected; table >> a >> x >> y >> expected; ++rows) {
    EXPECT_EQ(saxpy::saxpy(a, {x}, {y}), Floats{expected});
  }
  EXPECT_EQ(rows, 3);
}

TEST(Gpu, SumSpansSeveralBlocks) { EXPECT_EQ(saxpy::sum(Floats(1000, 0.5F)), 500); }
