// Files that several processes or threads use at once, and paths that are hard for Windows.
#include <thread>

#include "base/glob.h"
#include "base/parallel.h"
#include "platform/file_lock.h"
#include "platform/file_status.h"
#include "platform/mapped_file.h"
#include "platform/shared_file.h"
#include "support/sandbox.h"

namespace cukiln::testing {
namespace {

using namespace std::chrono_literals;
using platform::FileLock;

TEST(Files, WorkUnderLongAndForeignPaths) {
  const Sandbox box;
  fs::path folder = box.dir() / "größe 日本 😀";
  for (int i = 0; i < 6; ++i) folder /= std::string(100, 'n');
  replace_file(folder / "é.txt", "a\r\nb\n\x1A");
  fs::rename(folder / "é.txt", folder / "ü.txt");
  fs::copy_file(folder / "ü.txt", folder / "copy");
  EXPECT_EQ(platform::MappedFile(folder / "copy").bytes(), "a\r\nb\n\x1A");
  EXPECT_EQ(platform::status_of(folder / "copy").size, 6U);
  EXPECT_THAT(expand_glob("elsewhere", box.dir().string() + "/**/*.txt"),
              ::testing::ElementsAre(folder / "ü.txt"));
  fs::permissions(folder / "copy", fs::perms::owner_read);
  EXPECT_EQ(fs::remove_all(box.dir()), 10U);
}

TEST(Files, AreReplacedWholeWhileOthersReadThem) {
  const Sandbox box;
  box.write("f", std::string(10'000, 'a'));
  parallel_for(4, 4, [&](std::size_t index) {
    for (int round = 0; round < 30; ++round) {
      if (index % 2 == 0) box.write("f", std::string(10'000, static_cast<char>('a' + round)));
      const std::string text = box.read("f");
      EXPECT_EQ(text, std::string(10'000, text.at(0)));
      std::this_thread::sleep_for(1ms);
    }
  });
}

TEST(Files, AFolderIsNotRenamedOntoAFullOne) {
  const Sandbox box;
  box.write("a/f", "a");
  box.write("b/f", "b");
  std::error_code error;
  fs::rename(box.dir() / "a", box.dir() / "b", error);
  EXPECT_EQ(error, std::errc::directory_not_empty);
  EXPECT_EQ(box.read("b/f"), "b");
}

TEST(FileLock, SharesOrExcludes) {
  const Sandbox box;
  const fs::path file = box.dir() / "new/lock";
  {
    const auto reader = FileLock::acquire(file, FileLock::Kind::kShared);
    EXPECT_TRUE(FileLock::try_acquire(file, FileLock::Kind::kShared));
    EXPECT_FALSE(FileLock::try_acquire(file));
  }
  const auto writer = FileLock::try_acquire(file);
  EXPECT_TRUE(writer);
  EXPECT_FALSE(FileLock::try_acquire(file, FileLock::Kind::kShared));
}

TEST(SharedFile, LosesNoChange) {
  const Sandbox box;
  parallel_for(100, 4, [&](std::size_t) {
    platform::append_to_shared_file(box.dir() / "new/log", "line\n");
    platform::change_shared_file(box.dir() / "new/count", [](std::string& text) {
      text = std::to_string(parse_number<int>(text).value_or(150) - 1);
    });
  });
  EXPECT_EQ(box.read("new/log").size(), 500U);
  EXPECT_EQ(box.read("new/count"), "50");
}

TEST(FileStatus, ShowsAnEditThatKeepsTheSizeAndTheTime) {
  const Sandbox box;
  const fs::path file = box.dir() / "f";
  const auto settled_stamp = [&] {
    while (platform::status_of(file).stamp == 0) std::this_thread::sleep_for(20ms);
    return platform::status_of(file).stamp;
  };
  write_file(file, "a");
  const auto time = fs::last_write_time(file);
  const auto before = settled_stamp();
  EXPECT_EQ(platform::Folder(box.dir()).status_of("f").stamp, before);
  write_file(file, "b");
  fs::last_write_time(file, time);
  EXPECT_NE(settled_stamp(), before);
}

}  // namespace
}  // namespace cukiln::testing
