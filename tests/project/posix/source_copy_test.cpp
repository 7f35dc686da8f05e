// What a job sees of the checkout, and that it leaves the checkout alone.
#include "project/posix/git_project.h"

namespace cukiln::testing {
namespace {

std::string make_command_config(const std::string& script, const std::string& rest = "") {
  return fmt("[build.app]\nkind = 'command'\ncuda = false\nrun = '''{}'''\n{}", script, rest);
}

TEST(SourceCopy, ProtectsTheCheckoutAndItsRepository) {
  const GitProject project;
  project.write("cukiln.toml",
                make_command_config("chmod +x launch.sh; rm notes.txt; git tag by-job; touch new.c",
                                    "outputs = { launcher = 'launch.sh' }"));
  project.write("launch.sh", "true\n");
  project.commit_all();
  project.write("launch.sh", "uncommitted\n");
  project.write("notes.txt", "untracked");
  const std::string status = project.run_shell("git status --porcelain; git tag");
  for (const char* text : {"one", "two"}) {
    project.write("notes.txt", text);
    EXPECT_THAT(project.cukiln({"build"}), Exits(0));
    EXPECT_THAT(project.cukiln({"gate"}), Exits(0));
    EXPECT_EQ(project.read("notes.txt"), text);
  }
  EXPECT_EQ(project.read("launch.sh"), "uncommitted\n");
  EXPECT_EQ(project.run_shell("git status --porcelain; git tag"), status);
}

TEST(SourceCopy, HasTheStateOfGitAndOfSubmodules) {
  GitProject project;
  project.write("app/cukiln.toml", R"toml([check.git]
run = '''test "$(git describe --tags --dirty)" = "$EXPECTED"
test "$(git -C ../vendor log --format=%s)" = vendored
if [ "$EXPECTED" = v2 ]; then git diff-index --quiet HEAD; test -z "$(git status --porcelain)"; fi''')toml");
  project.run_shell(
      "git init -q ../vendor; cd ../vendor; touch file; git add .; git commit -qm vendored; cd "
      "../project\n"
      "git -c protocol.file.allow=always submodule add -q ../vendor; echo .venv/ > .gitignore\n"
      "mkdir .venv; touch .venv/pyvenv.cfg README");
  project.commit_all();
  project.run_shell("git tag v2");
  project.env["EXPECTED"] = "v2";
  EXPECT_THAT(project.cukiln({"-C", "app", "run"}), Exits(0));
  project.write("README", "edited");
  project.env["EXPECTED"] = "v2-dirty";
  EXPECT_THAT(project.cukiln({"-C", "app", "run"}), Exits(0));
}

TEST(SourceCopy, HasIgnoredFilesButNoProductOfABuildByHand) {
  const GitProject project;
  project.write(
      "cukiln.toml",
      make_command_config(
          "test -f config.mk -a -f .venv/pyvenv.cfg -a -f large/header.h -a -f ../sibling/file\n"
          "test ! -e program -a ! -e build -a ! -e main.o -a ! -e result.txt\ntouch result.txt",
          "outputs = { result = 'result.txt' }"));
  project.write(".gitignore", "*\n!cukiln.toml\n!.gitignore\n");
  project.run_shell(
      "mkdir .venv large build ../sibling; cp /bin/true program; truncate -s 20M large/data\n"
      "touch config.mk .venv/pyvenv.cfg large/header.h build/module.py main.o result.txt "
      "../sibling/file");
  EXPECT_THAT(project.cukiln({"build"}), Exits(0));
}

TEST(SourceCopy, CountsOnlyTheIgnoredFilesThatAJobRead) {
  const GitProject project;
  project.write("cukiln.toml", make_command_config("cat read.txt"));
  project.run_shell("echo '*.txt' > .gitignore; echo 1 > read.txt; echo 1 > unread.txt");
  project.commit_all();
  ASSERT_THAT(project.cukiln({"build"}), Exits(0));
  if (project.run({"sh", "-c", "findmnt -no OPTIONS -T . | grep -q noatime"}).ok()) {
    GTEST_SKIP() << "the file system records no access times";
  }
  project.write("unread.txt", "2");
  EXPECT_THAT(project.cukiln({"gate"}), Exits(0));
  project.write("read.txt", "2");
  EXPECT_THAT(project.cukiln({"gate"}), ExitsSaying(3, "read.txt changed"));
}

TEST(SourceCopy, AFileThatTheUserAddsDuringAJobIsASource) {
  GitProject project;
  project.write("cukiln.toml", "[check.c]\nrun = 'touch generated.c \"$CHECKOUT/added.c\"'\n");
  project.env["CHECKOUT"] = project.dir();
  EXPECT_THAT(project.cukiln({"run"}), ExitsSaying(3, "sources changed during the run: added.c\n"));
  EXPECT_THAT(project.cukiln({"gate"}), Exits(3));
  EXPECT_THAT(project.cukiln({"run"}), Exits(0));
}

TEST(SourceCopy, HasWhatANeededBuildWroteAmongTheSources) {
  const GitProject project;
  project.write("cukiln.toml",
                make_command_config("cat library.txt > {build_dir}/app", R"(needs = "library"
outputs = { app = "app" }
[build.library]
kind = "command"
cuda = false
run = "cp library.in library.txt"
[test.app]
build = "app"
gpu = false
files = "library.txt"
run = "grep good {app} library.txt | grep -c good | grep 2")"));
  project.write("library.in", "good\n");
  EXPECT_THAT(project.cukiln({"run"}), Exits(0));
  project.write("library.in", "bad\n");
  EXPECT_THAT(project.cukiln({"run"}), Exits(1));
}

struct PrivateFile {
  const char* name;
  const char* path;
  bool is_bundled;
};

class IgnoredFile : public ::testing::TestWithParam<PrivateFile> {};

TEST_P(IgnoredFile, ReachesNoRemote) {
  const GitProject project;
  project.write("cukiln.toml",
                make_command_config("true",
                                    "[cache]\nremote = '../remote'\n[test.t]\nbuild = 'app'\ngpu = "
                                    "false\nfiles = ['tests', 'tests/*']\nrun = 'true'\n"));
  project.write("tests/README", "");
  project.write(".gitignore", GetParam().path);
  project.write(GetParam().path, "secret");
  project.commit_all();
  ASSERT_THAT(project.cukiln({"run"}), Exits(0));
  ASSERT_THAT(project.cukiln({"unpack", bundles_of(project).at(0), "../opened"}), Exits(0));
  EXPECT_EQ(fs::exists(project.dir() / "../opened/project" / GetParam().path),
            GetParam().is_bundled);
  const std::string bundle = read_file(bundles_of(project).at(0));
  const bool is_uploaded = std::ranges::any_of(
      expand_glob(project.dir() / "../remote", "**"), [&](const fs::path& file) {
        return fs::is_regular_file(file) && read_file(file).contains(bundle);
      });
  EXPECT_EQ(is_uploaded, !GetParam().is_bundled);
}

INSTANTIATE_TEST_SUITE_P(Paths, IgnoredFile,
                         ::testing::Values(PrivateFile{"Hidden", "tests/.env", false},
                                           PrivateFile{"Visible", "tests/credentials.json", true}),
                         [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace cukiln::testing
