// Whatever happens to an install or to the store, the outcome is right or a clear error, and the
// next run needs no clean-up. For a long run, add --gtest_repeat: each round has a seed of its own.
#include <random>

#include "base/archive.h"
#include "base/error.h"
#include "base/tar_header.h"
#include "toolkit/mirror.h"

namespace cukiln::testing {
namespace {

using Contents = std::map<std::string, std::string>;

Contents contents_of(const fs::path& root) {
  Contents contents;
  for (const fs::path& file : expand_glob(root, "**")) {
    // The seal is rewritten in place, so a kill can leave its temporary file.
    if (!fs::is_regular_file(file) || file.filename().native().starts_with("cukiln-seal")) continue;
    contents[file.lexically_relative(root)] = sha256_file(file);
  }
  return contents;
}

Strings install_after(Strings wrapper) {
  wrapper.append_range(Strings{executable(), "toolkit", "install", "13.0", "--source", "redist"});
  return wrapper;
}

TEST_F(Redist, SurvivesKillsAtRandomMoments) {
  static std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  const platform::Outcome whole = try_install(box, {"13.0"});
  const Contents right = contents_of(trim(whole.out));
  for (int round = 0; round < 10; ++round) {
    fs::remove_all(box.home());
    for (int kill = 0; kill < 2; ++kill) {
      const double moment = std::uniform_real_distribution(0.001, whole.wall.count())(random);
      box.run(install_after({"timeout", "-sKILL", fmt("{:.4f}", moment)}));
    }
    ASSERT_EQ(contents_of(install(box, {"13.0"})), right);
  }
}

TEST_F(Redist, MendsAnyFileOfTheStoreThatIsFlippedCutOrLost) {
  box.write("cukiln.toml", "[toolkit]\nsource = 'redist'\n");
  const fs::path root = install(box, {"13.0"});
  const Contents right = contents_of(root);
  const std::string lock = box.read("cukiln.lock");
  static std::mt19937 random(2);  // NOLINT(bugprone-random-generator-seed)
  for (const fs::path& file : expand_glob(box.home(), "toolkits/**")) {
    if (!fs::is_regular_file(fs::symlink_status(file)) || fs::is_empty(file)) continue;
    std::string bytes = read_file(file);
    const std::size_t at = random() % bytes.size();
    const auto time = fs::last_write_time(file);
    bytes[at] ^= 1;
    if (const auto kind = random() % 3; kind == 0) {
      fs::remove(file);
    } else {
      write_file(file, kind == 1 ? bytes : bytes.substr(0, at));
      fs::last_write_time(file, time);
    }
    fs::remove(box.dir() / "cukiln.lock");
    ASSERT_EQ(contents_of(install(box, {"13.0"})), right) << file;
    ASSERT_EQ(box.read("cukiln.lock"), lock) << file;
  }
}

TEST_F(Redist, ACopiedStoreIsStillWarm) {
  install(box, {"13.0"});
  Sandbox other;
  ASSERT_EQ(box.run({"cp", "-R", box.home(), other.home()}).status, 0);
  EXPECT_EQ(try_install(other, {"13.0"}).err, "");
}

TEST_F(Redist, AFullDiskIsAnErrorThatLeavesNothingBehind) {
  for (const char* blocks : {"0", "1", "8", "32"}) {
    const platform::Outcome full =
        box.run(install_after({"sh", "-c", "trap '' XFSZ; ulimit -f $0; exec \"$@\"", blocks}));
    EXPECT_EQ(full.status, 3) << full;
    EXPECT_THAT(full.err, HasSubstr("File too large"));
    EXPECT_TRUE(store_is_empty());
  }
  install(box, {"13.0"});
}

TEST_F(Redist, AReadOnlyStoreServesWhatItHas) {
  const fs::path root = install(box, {"13.0"});
  const Strings read_only = {
      "unshare", "-rm", "sh", "-ec", R"(mount --bind -o ro "$0" "$0"; exec "$@")", box.home()};
  if (!box.run({"unshare", "-rm", "true"}).ok()) GTEST_SKIP() << "no mount namespaces here";
  Strings argv = install_after(read_only);
  box.write("cukiln.toml", "[toolkit]\nsource = 'redist'\n");
  box.env["CUKILN_REMOTE"] = box.dir() / "remote";
  for (const char* why : {"it gets a pin", "it has a pin"}) {
    EXPECT_EQ(trim(box.run(argv).out), root.string()) << why;
    EXPECT_THAT(box.read("cukiln.lock"), HasSubstr("13.0.88"));
  }
  std::ranges::replace(argv, std::string("13.0"), std::string("12.8"));
  EXPECT_THAT(box.run(argv).err, HasSubstr("Read-only file system"));
}

// Not with the other limits, in tests/base, since those also run in emulators.
TEST(Limits, AnArchiveWithoutEndIsRefused) {
  const TempDir folder;
  std::string members;
  for (int i = 0; i < 1000; ++i) members += tar_header("empty", 0);
  const Extraction skipping{.folder = folder.path(),
                            .wanted = [](const fs::path&) { return false; }};
  EXPECT_THAT([&] { extract_archive([&] { return std::string_view(members); }, "it", skipping); },
              ::testing::ThrowsMessage<Error>(HasSubstr("more than 1000000 members")));
}

}  // namespace
}  // namespace cukiln::testing
