// Entries, the local store, and a folder as the remote.
#include <thread>

#include "store/fixture.h"

namespace cukiln::store {
namespace {

using namespace std::chrono_literals;

TEST_F(StoreTest, NoDamageGoesUnnoticed) {
  EntryWriter writer;
  writer.add("long", std::string(999, 'x')).add("short", "y");
  const std::string bytes = std::move(writer).finish(kKey);
  EXPECT_EQ(Entry::parse(kKey, bytes)->text("long"), std::string(999, 'x'));
  EXPECT_FALSE(Entry::parse(sha256("another key"), bytes));
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    std::string flipped = bytes;
    flipped[i] ^= 4;
    EXPECT_FALSE(Entry::parse(kKey, flipped) || Entry::parse(kKey, bytes.substr(0, i))) << i;
  }
}

TEST_F(StoreTest, DropsTheLeastRecentlyUsed) {
  const Store store("", 10'000);
  for (int i = 0; i < 30; ++i) {
    store.put(sha256(std::to_string(i)), EntryWriter().add_plain("part", std::string(1000, 'x')));
    std::this_thread::sleep_for(12ms);
    EXPECT_TRUE(store.find(sha256("0"))) << i;
    EXPECT_LE(store.local().size(), 10'000U);
  }
  EXPECT_FALSE(store.find(sha256("1")));
  EXPECT_TRUE(store.find(sha256("29")));
}

TEST_F(StoreTest, APullRequestCannotWriteWhatMainReads) {
  set("CUKILN_REMOTE", dir() / "remote");
  EXPECT_EQ(round_trip("main"), "main");
  set("GITHUB_EVENT_NAME", "pull_request_target");
  set("GITHUB_REF", "refs/heads/main");
  EXPECT_EQ(round_trip("change"), "change");
  EXPECT_TRUE(Store().find(sha256("main")));

  fs::remove_all(home());
  set("GITHUB_EVENT_NAME", "push");
  EXPECT_FALSE(Store().find(sha256("change")));
  set("CUKILN_REMOTE_READONLY", "1");
  EXPECT_EQ(round_trip("unsent"), "");
}

TEST_F(StoreTest, ADamagedRemoteEntryIsAMiss) {
  set("CUKILN_REMOTE", dir() / "remote");
  round_trip("text");
  for (const auto& file : fs::recursive_directory_iterator(dir() / "remote")) {
    if (file.is_regular_file()) write_file(file, "<html>Please sign in to this network</html>");
  }
  fs::remove_all(home());
  EXPECT_FALSE(Store().find(sha256("text")));
}

}  // namespace
}  // namespace cukiln::store
