// The files in format-1/ were written by commit 9901b96, and must never be regenerated. Stored keys
// come from field names, so these tests also fail when such a field is renamed.
#include "bundle/open.h"
#include "config/test.h"
#include "pipeline/project.h"
#include "runner/results.h"

namespace cukiln::testing {
namespace {

fs::path get_sample(const std::string& name) {
  return source_dir() / "tests/formats/format-1" / name;
}

/// Later releases may add keys, but must keep each stored one with its value.
void expect_preserved(const std::string& stored_text, const std::string& rewritten_text) {
  const Json stored = parse_json(stored_text, "the sample").flatten();
  const Json rewritten = parse_json(rewritten_text, "the rewritten sample").flatten();
  ASSERT_GT(stored.size(), 10U);
  for (const auto& [pointer, expected] : stored.items()) {
    EXPECT_EQ(rewritten.value(pointer, Json("missing")), expected) << pointer;
  }
}

TEST(Format1, EveryValueIsRead) {
  const TempDir directory;
  bundle::open(get_sample("bundle.tar.zst"), directory.path());
  const bundle::Manifest manifest = bundle::read_manifest(get_sample("bundle.tar.zst"));
  expect_preserved(read_file(directory.path() / "manifest.json"), to_json_text(manifest));
  const Json& test = manifest.jobs.at(0).test;
  expect_preserved(test.dump(), Json(test.get<config::Test>()).dump());

  std::vector<fs::path> results = expand_glob(get_sample("results"), "*.json");
  ASSERT_EQ(results.size(), 3U);
  results.push_back(source_dir() / "tests/runner/recorded/result-format-1.json");
  for (const fs::path& file : results) {
    expect_preserved(read_file(file), to_json_text(runner::read_result(file)));
  }
}

TEST(Format1, TheBundleRunsAndTheResultsPassTheGate) {
  if (platform::host_platform() != "linux-64") GTEST_SKIP() << "the samples are for linux-64";
  const Sandbox box;
  for (const fs::path& file : expand_glob(get_sample("project"), "*"))
    box.write(file.filename(), read_file(file));
  for (const fs::path& file : expand_glob(get_sample("results"), "*")) {
    box.write(".cukiln/results" / file.filename(), read_file(file));
  }
  EXPECT_THAT(box.cukiln({"gate"}), ExitsSaying(0, "3 passed"));
  fs::remove(box.dir() / ".cukiln/results/test-app-linux-64.json");
  EXPECT_THAT(box.cukiln({"gate"}), Exits(3));
  EXPECT_THAT(box.cukiln({"test", get_sample("bundle.tar.zst")}), ExitsSaying(0, "1 passed"));
  EXPECT_THAT(box.cukiln({"gate"}), ExitsSaying(0, "3 passed"));
}

}  // namespace
}  // namespace cukiln::testing
