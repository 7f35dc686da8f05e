#include "base/archive.h"

#include "base/error.h"
#include "base/glob.h"
#include "base/tar_header.h"
#include "bundle/open.h"
#include "support/actor.h"

namespace cukiln::testing {
namespace {

TEST(Archive, KeepsContentModesAndLinksAndIsReproducible) {
  const Sandbox box;
  box.write_script("run", "#!/bin/sh\n");
  const std::string long_name = "top/" + std::string(200, 'n') + "/größe.txt";
  const Packing packing{.texts = {{long_name, "text"}},
                        .files = {{"top/run", box.dir() / "run"}, {"top/empty", box.dir()}},
                        .links = {{"top/link", "run"}}};
  write_tar_zst(box.dir() / "a.tar.zst", packing);
  fs::last_write_time(box.dir() / "run", fs::file_time_type::clock::now() - std::chrono::hours(9));
  write_tar_zst(box.dir() / "b.tar.zst", packing);
  EXPECT_EQ(box.read("a.tar.zst"), box.read("b.tar.zst"));

  extract_archive(box.dir() / "a.tar.zst", {.folder = box.dir() / "out", .strip = 1});
  EXPECT_EQ(box.read("out" + long_name.substr(3)), "text");
  EXPECT_EQ(box.read("out/link"), "#!/bin/sh\n");
  EXPECT_TRUE(kWindows || box.run({"out/link"}).ok());
  EXPECT_EQ(fs::is_symlink(box.dir() / "out/link"), !kWindows);
  EXPECT_TRUE(fs::is_empty(box.dir() / "out/empty"));
  EXPECT_EQ(read_member(box.dir() / "a.tar.zst", long_name), "text");
}

TEST(Archive, CopiesTheFramesOfFilesThatAreApart) {
  const Sandbox box;
  for (const char* name : {"a", "b", "c"}) box.write(name, std::string(700, name[0]));
  Packing packing{.texts = {{"first", "old"}},
                  .files = {{"a", box.dir() / "a"}, {"b", box.dir() / "b"}, {"c", box.dir() / "c"}},
                  .apart = {{"a", {}}, {"b", {}}}};
  const Frames frames = write_tar_zst(box.dir() / "kept.tar.zst", packing);
  packing.texts["first"] = "new, and longer";
  write_tar_zst(box.dir() / "fresh.tar.zst", packing);

  packing.apart = frames;
  fs::remove(box.dir() / "a");
  fs::remove(box.dir() / "b");
  write_tar_zst(box.dir() / "kept.tar.zst", packing);
  EXPECT_EQ(box.read("kept.tar.zst"), box.read("fresh.tar.zst"));
  for (const char* name : {"a", "b", "c"})
    EXPECT_EQ(read_member(box.dir() / "kept.tar.zst", name), std::string(700, name[0]));
}

TEST(Manifest, AFormatPastAnyIntegerIsANewerOne) {
  EXPECT_THAT([] { bundle::parse_manifest(R"({"format": 1e30})", "m", "/root"); },
              ::testing::ThrowsMessage<Error>(HasSubstr("newer cukiln")));
}

TEST(Json, ANumberIsNeverCutToFitAnInteger) {
  EXPECT_EQ(parse_json("-2147483648", "j").get<int>(), -2147483648);
  EXPECT_EQ(parse_json("4294967296", "j").get<std::uint64_t>(), 4294967296);
  for (const char* text : {"4294967296", "-4294967296", "0.5", "1e300", "\"1\""})
    EXPECT_THROW((void)parse_json(text, "j").get<int>(), Json::exception) << text;
  EXPECT_THROW((void)parse_json(R"({"a": 1e30})", "j").value("a", std::uint64_t{0}),
               Json::exception);
  EXPECT_THROW((void)parse_json("1e30", "j").get<std::int64_t>(), Json::exception);
  EXPECT_THROW((void)parse_json("[-1]", "j").get<std::vector<std::size_t>>(), Json::exception);
}

TEST(Archive, KeepsLinksToFoldersAndToLinks) {
  const Sandbox box;
  write_tar_zst(
      box.dir() / "a.tar.zst",
      {.texts = {{"real/file", "x"}},
       .links = {
           {"a", "b"}, {"b", "real"}, {"real/z", "file"}, {"real/loop", "."}, {"gone", "no"}}});
  extract_archive(box.dir() / "a.tar.zst", {.folder = box.dir() / "out"});
  EXPECT_EQ(box.read("out/a/z"), "x");
}

TEST(Archive, ReadsAZipAsWindowsWritesIt) {
  const Sandbox box;
  extract_archive(source_dir() / "tests/base/samples/backslashes.zip", {.folder = box.dir()});
  EXPECT_EQ(box.read("bin/tool.txt"), "deflated deflated deflated deflated\r\n");
  EXPECT_EQ(box.read("größe/日本.txt"), "named in UTF-8");
}

TEST(Archive, RefusesWhatIsPastItsLimitsBeforeReadingIt) {
  const Sandbox box;
  box.write("huge.tar", tar_header("huge", 200ULL << 30) + std::string(512, '\0'));
  box.write("sum.tar", tar_header("one", 512) + std::string(512, 'x') +
                           tar_header("rest", 128ULL << 30) + std::string(512, '\0'));
  box.write("large.tar", tar_header("large", 2ULL << 30) + std::string(512, '\0'));
  const auto refusal = ::testing::ThrowsMessage<Error>(HasSubstr("past cukiln's limits"));
  EXPECT_THAT([&] { extract_archive(box.dir() / "huge.tar", {.folder = box.dir()}); }, refusal);
  EXPECT_THAT([&] { extract_archive(box.dir() / "sum.tar", {.folder = box.dir()}); }, refusal);
  EXPECT_THAT([&] { read_member(box.dir() / "large.tar", "large"); }, refusal);
  write_tar_zst(box.dir() / "long.tar.zst", {.texts = {{std::string(5000, 'n'), ""}}});
  EXPECT_THAT([&] { read_member(box.dir() / "long.tar.zst", "other"); }, refusal);
}

TEST(Archive, NeverWritesOutsideItsFolderOnWindows) {
  if (!kWindows) GTEST_SKIP() << "these names are harmless on Linux";
  const Sandbox box;
  const fs::path archive = box.dir() / "a.tar.zst";
  const Extraction into{.folder = box.dir() / "out"};
  for (const std::string& name :
       Strings{"..\\escaped", "a/.. /.. /escaped", "C:escaped", "a/C:/escaped", "a:stream",
               "a/NUL.txt", "\\escaped", box.dir() / "escaped"}) {
    write_tar_zst(archive, {.texts = {{name, "x"}}});
    EXPECT_THROW(extract_archive(archive, into), Error) << name;
  }
  box.write("secret", "x");
  write_tar_zst(archive, {.links = {{"copy", "../secret"}}});
  EXPECT_THROW(extract_archive(archive, into), Error);
  EXPECT_FALSE(fs::exists(box.dir() / "escaped") || fs::exists(box.dir() / "out/copy"));
}

TEST(Archive, NeverWritesOutsideItsFolder) {
  SKIP_ON_WINDOWS("links");
  const Sandbox box;
  const fs::path archive = box.dir() / "a.tar.zst";
  const Extraction into{.folder = box.dir() / "out"};
  write_tar_zst(archive, {.links = {{"up", ".."}, {"file", "../escaped"}}});
  extract_archive(archive, into);
  for (const std::string name : {"../escaped", "a/../../escaped", "up/escaped", "up/escaped/x",
                                 (box.dir() / "escaped").c_str()}) {
    write_tar_zst(archive, {.texts = {{name, "x"}}});
    EXPECT_THROW(extract_archive(archive, into), Error) << name;
  }
  write_tar_zst(archive, {.texts = {{"file", "replaces the link"}}});
  extract_archive(archive, into);
  EXPECT_FALSE(fs::exists(box.dir() / "escaped"));
}

TEST(Archive, RefusesAnyDamage) {
  const Sandbox box;
  std::string text;
  for (int i = 0; i < 2000; ++i) text += std::to_string(i * i);
  write_tar_zst(box.dir() / "a.tar.zst", {.texts = {{"file", text}}});
  const std::string whole = box.read("a.tar.zst");
  for (std::size_t at = 10; at < whole.size(); at += 397) {
    std::string flipped = whole;
    flipped[at] ^= 0x10;
    for (const std::string& damaged : {flipped, whole.substr(0, at)}) {
      box.write("b.tar.zst", damaged);
      EXPECT_THROW(extract_archive(box.dir() / "b.tar.zst", {.folder = box.dir() / "out"}), Error)
          << at;
    }
  }
}

TEST(Manifest, OpensFormatOneAndRefusesANewerFormat) {
  const std::string text = read_file(source_dir() / "tests/base/samples/manifest-1.json");
  const bundle::Manifest manifest = bundle::parse_manifest(text, "sample", "/a \"b\"");
  EXPECT_EQ(manifest.tests.at(0).argv.at(0), "/a \"b\"/project/.cukiln/build/b/unit");
  EXPECT_EQ(manifest.jobs.at(0).id, "test-unit");
  EXPECT_EQ(manifest.binaries.begin()->second.images.at(0).arch, "sm_90");
  EXPECT_THAT([&] { bundle::parse_manifest(R"({"format": 2})", "sample", ""); },
              ::testing::ThrowsMessage<Error>(HasSubstr("newer cukiln")));
}

TEST(Glob, Matches) {
  const std::tuple<const char*, const char*, bool> cases[] = {
      {"*.md", "README.md", true},       {"*.md", "docs/a.md", false},
      {"docs/**", "docs/a/b.md", true},  {"docs/**", "docs2/a", false},
      {"**/*.cu", "a.cu", true},         {"a/**/c", "a/b/b/c", true},
      {"./a/?.[ch]", "a/x.h", true},     {"[!a-c]x", "bx", false},
      {"*a*a*b", "aaaaaaaaaaaa", false}, {"a[", "a[", true}};
  for (const auto& [pattern, path, expected] : cases) {
    EXPECT_EQ(glob_matches(pattern, path), expected) << pattern << " on " << path;
  }
}

}  // namespace
}  // namespace cukiln::testing
