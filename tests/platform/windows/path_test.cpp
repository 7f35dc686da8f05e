// cukiln's own fs::path against the standard one, and where it means to differ.
#include <random>

#include "support/sandbox.h"

namespace cukiln::testing {
namespace {

using Standard = std::filesystem::path;

/// The standard library is free in how it spells slashes.
std::string plain(std::string text) {
  text = replace_all(text, "\\", "/");
  while (text.contains("//")) text = replace_all(text, "//", "/");
  return text;
}

template <class Path>
Strings facts(const Path& path, const Path& other) {
  Strings found;
  for (const Path& each : {path.root_name(), path.root_path(), path.relative_path(),
                           path.parent_path(), path.filename(), path.stem(), path.extension(),
                           path.lexically_normal(), path / other, path.lexically_relative(other),
                           Path(path).replace_extension("o"), Path(path).replace_filename("n")}) {
    found.push_back(plain(each.string()));
  }
  for (const Path& part : path) found.push_back(plain(part.string()));
  found.emplace_back(path.is_absolute() ? "absolute" : "relative");
  return found;
}

TEST(Path, AgreesWithTheStandardOne) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the same cases each time.
  const auto make = [&] {
    std::string text = std::array{"", "", "/", "C:/", "C:/", "D:\\"}[random() % 6];
    for (int left = static_cast<int>(random() % 5); left > 0; --left) {
      text += std::array{"a", "b.c", ".d", ".", "..", "e.f.g"}[random() % 6];
      if (left > 1 || random() % 4 == 0) text += std::array{"/", "/", "\\", "//"}[random() % 4];
    }
    return text;
  };
  for (int round = 0; round < 3000; ++round) {
    const std::string one = make();
    const std::string other = make();
    // The standard relates a path to a rooted one in ways that lead nowhere.
    if (one.starts_with('/') != other.starts_with('/')) continue;
    ASSERT_EQ(facts<fs::path>(one, other), facts<Standard>(one, other)) << one << " " << other;
  }
}

TEST(Path, KnowsSharesPrefixesAndCase) {
  const fs::path share = R"(\\?\UNC\server\share\a\..\..\b)";
  EXPECT_TRUE(share.is_absolute());
  EXPECT_EQ(share.lexically_normal().string(), "//server/share/b");
  EXPECT_EQ((fs::path("//server/share") / "a").parent_path().string(), "//server/share/");
  EXPECT_EQ(fs::path(R"(\\?\C:\a)").string(), "C:/a");
  EXPECT_EQ(fs::path("c:/ÄPFEL"), fs::path("C:\\äpfel"));
  EXPECT_TRUE(is_within("c:\\Work\\src\\a.cu", "C:/work"));
  EXPECT_FALSE(is_within("D:/work/a.cu", "C:/work"));
}

}  // namespace
}  // namespace cukiln::testing
