#include "test/frameworks/framework.h"

#include <algorithm>
#include <fstream>

namespace cukiln::test {

const Framework* detect_framework(const fs::path& program) {
  // Each marker is stored in two parts, or cukiln itself would be taken for a test program.
  static const std::tuple<std::string, std::string, const Framework*> kMarkers[] = {
      {"This program contains tests ", "written using Google Test", &kGoogleTest},
      {"libgtest", ".so", &kGoogleTest},
      {"gtest", ".dll", &kGoogleTest},
      {"gmock", ".dll", &kGoogleTest},
      {"list all/matching test ", "cases names only", &kCatch2v2},
      {"Catch2", "TestRun", &kCatch2},
      {"libCatch2", ".so", &kCatch2},
      {"RUST_TEST", "_THREADS", &kLibtest},
      {"doctest version ", "is \"", &kDoctest},
      {"Boost.Test framework ", "internal error", &kBoostTest},
      {"boost_unit_test", "_framework", &kBoostTest}};
  constexpr int kOverlap = 64;
  std::ifstream file(program, std::ios::binary);
  std::string chunk(1 << 18, '\0');
  for (bool first = true;
       file.read(chunk.data() + kOverlap, std::ssize(chunk) - kOverlap).gcount() > 0;
       first = false) {
    if (first && chunk.compare(kOverlap, 2, "\177E") != 0 && chunk.compare(kOverlap, 2, "MZ") != 0)
      break;
    const std::string_view text(chunk.data(), kOverlap + file.gcount());
    for (const auto& [start, end, framework] : kMarkers) {
      const std::string marker = start + end;
      if (std::search(text.begin(), text.end(),
                      std::boyer_moore_horspool_searcher(marker.begin(), marker.end())) !=
          text.end())
        return framework;
    }
    chunk.replace(0, kOverlap, text.substr(text.size() - kOverlap));
  }
  return nullptr;
}

}  // namespace cukiln::test
