// Pipelines that need no compiler.
#include <random>

#include "pipeline/project.h"

namespace cukiln::testing {
namespace {

constexpr auto kPipeline = R"(
[check.lint]
run = "! grep -q TODO source.txt"

[build.app]
kind = "command"
cuda = false
run = "test -f app.txt || cp source.txt app.txt; date +%N > stamp.txt"
outputs = { app = "app.txt" }

[test.unit]
build = "app"
gpu = false
run = "grep -q good {app}"
)";

class Pipeline : public ::testing::Test {
 protected:
  Pipeline() {
    box.write("cukiln.toml", kPipeline);
    box.write("source.txt", "good");
    box.env["CUDA_VISIBLE_DEVICES"] = "";
  }
  void add(const std::string& toml) const {
    box.write("cukiln.toml", box.read("cukiln.toml") + toml);
  }

  Sandbox box;
};

TEST_F(Pipeline, TheGateFollowsTheSourcesWithAndWithoutGit) {
  for (const bool git : {false, true}) {
    if (git) {
      ASSERT_TRUE(box.run({"sh", "-c", "git init -q && git add source.txt"}).ok());
    }
    box.write("source.txt", "good");
    EXPECT_THAT(box.cukiln({"gate"}), Exits(3));
    ASSERT_THAT(
        box.run({"sh", "-c", "\"$0\" run --junit report.xml > output.txt 2>&1", executable()}),
        Exits(0));
    EXPECT_THAT(box.cukiln({"gate"}), Exits(0)) << "what the run wrote is no source";
    box.write("new.cu", "");
    EXPECT_THAT(box.cukiln({"gate"}), ExitsSaying(3, "new.cu"));
    fs::remove(box.dir() / "new.cu");
    add("# a comment\n");
    EXPECT_THAT(box.cukiln({"gate"}), Exits(0));
    box.write("source.txt", "bad!");
    EXPECT_THAT(box.cukiln({"gate"}), ExitsSaying(3, "stale"));
    EXPECT_THAT(box.cukiln({"run"}), Exits(1)) << "the last run's output must not be tested";
    EXPECT_THAT(box.cukiln({"gate"}), Exits(1));
  }
}

TEST_F(Pipeline, TheGateTakesResultsFromAnotherMachineAndNoDamagedOnes) {
  ASSERT_THAT(box.cukiln({"run", "lint"}), Exits(0));
  ASSERT_THAT(box.cukiln({"build"}), Exits(0));
  EXPECT_THAT(box.cukiln({"gate"}), ExitsSaying(3, "no result"));
  const Sandbox tester;
  ASSERT_THAT(tester.cukiln({"test", bundles_of(box).at(0)}), Exits(0));

  const Sandbox judge;
  for (const char* file : {"cukiln.toml", "source.txt"}) judge.write(file, box.read(file));
  fs::create_directories(judge.dir() / ".cukiln");
  for (const fs::path& from : {box.dir(), tester.dir()}) {
    fs::copy(from / ".cukiln/results", judge.dir() / ".cukiln/results");
  }
  EXPECT_THAT(judge.cukiln({"gate"}), Exits(0));
  write_file(expand_glob(judge.dir(), ".cukiln/results/*.json").at(0), "{\"format\": 1, \"id");
  EXPECT_THAT(judge.cukiln({"gate"}), Exits(3));
}

TEST_F(Pipeline, ExitsByWhatWasLeftOrFailed) {
  const std::string gpu = "[test.device]\nbuild = 'app'\nrun = 'true'\n";
  const std::string windows = "[check.other]\nplatform = 'win-64'\nrun = 'exit 0'\n";
  const std::string fails = "[check.bad]\nrun = 'echo the cause; exit 7'\n";
  const std::tuple<std::string, Strings, int, const char*> cases[] = {
      {gpu, {"run"}, 3, "device"},
      {gpu, {"run", "--here"}, 0, "device"},
      {windows, {"run"}, 3, "needs a win-64 machine"},
      {windows, {"run", "--here", "other"}, 3, "win-64"},
      {fails + gpu, {"run"}, 1, "the cause"},
      {fails + "advisory = true\n", {"run"}, 0, "advisory"},
      {"[check.lines]\nrun = '''false\ntrue'''\n", {"run"}, 1, "exited with 1"},
      {"[check.lost]\ndir = 'nowhere'\nrun = 'true'\n", {"run"}, 2, "cukiln.toml:15"},
      {"[test.data]\nfiles = 'nothing/*'\nrun = 'true'\n", {"build"}, 1, "names no file"},
      {"[build.b]\nkind = 'cmake'\nrun = 'make'\n", {"run"}, 2, "takes no `run`"},
      {"", {"run", "typo"}, 2, "typo"},
      {"", {"build", "-j", "many"}, 2, "--jobs"}};
  for (const auto& [toml, arguments, status, text] : cases) {
    box.write("cukiln.toml", kPipeline + toml);
    EXPECT_THAT(box.cukiln(arguments), ExitsSaying(status, text)) << toml;
  }
}

TEST_F(Pipeline, AMissingOutputFailsTheBuildAndRemovesItsBundle) {
  ASSERT_THAT(box.cukiln({"run"}), Exits(0));
  edit(box, "cukiln.toml", "test -f app.txt || cp source.txt app.txt", "true");
  EXPECT_THAT(box.cukiln({"run", "--here"}), ExitsSaying(1, "output `app` (app.txt) was not made"));
  EXPECT_TRUE(bundles_of(box).empty());
}

TEST_F(Pipeline, EachCellOfAnInTreeChainGetsItsOwnFiles) {
  box.write("cukiln.toml", R"(
[matrix]
axes = { flavour = ["one", "two"] }
[build.first]
kind = "command"
cuda = false
env = { FLAVOUR = "{flavour}" }
run = "make"
outputs = { first = "first.txt" }
[build.second]
kind = "command"
cuda = false
needs = "first"
run = "cp {first} {build_dir}/second.txt"
outputs = { second = "second.txt" }
[test.both]
build = "second"
gpu = false
run = "grep {flavour} {second} && grep {flavour} {first}"
)");
  box.write("Makefile", "first.txt: part\n\tcp part $@\npart:\n\techo $$FLAVOUR > $@\n");
  EXPECT_THAT(box.cukiln({"run"}), Exits(0));
  EXPECT_THAT(box.cukiln({"gate"}), Exits(0));
}

TEST_F(Pipeline, NoOutputIsTakenFromABuildByHandOrAnEarlierRun) {
  edit(box, "cukiln.toml", "test -f app.txt || cp source.txt app.txt", "make");
  box.write("Makefile", "app.txt: source.txt\n\tcp $< $@\n");
  box.write("app.txt", "from another toolkit");
  ASSERT_TRUE(box.run({"sh", "-c", "git init -q && git add source.txt Makefile"}).ok());
  fs::last_write_time(box.dir() / "app.txt",
                      fs::last_write_time(box.dir() / "Makefile") + std::chrono::hours(1));
  EXPECT_THAT(box.cukiln({"run"}), Exits(0));
  edit(box, "cukiln.toml", "\"make", "\"install -D source.txt {build_dir}/bin/app.txt");
  ASSERT_THAT(box.cukiln({"run"}), Exits(0));
  edit(box, "cukiln.toml", "install -D", "true");
  EXPECT_THAT(box.cukiln({"run"}), ExitsSaying(1, "was not made"));
  EXPECT_EQ(box.read("app.txt"), "from another toolkit");
}

TEST_F(Pipeline, ChecksGetNoCredentials) {
  box.env["CUKILN_REMOTE_TOKEN"] = "secret";
  add("[check.env]\nrun = 'test -z \"$CUKILN_REMOTE_TOKEN\"'\n");
  EXPECT_THAT(box.cukiln({"run", "env"}), Exits(0));
}

TEST_F(Pipeline, AnInterruptEndsEveryChildAndLeavesNoPass) {
  add("[check.slow]\nrun = 'test -z \"$SLOW\" || { setsid sleep 600 & echo $! > $SLOW; "
      "kill -INT $PPID; wait; }'\n");
  ASSERT_THAT(box.cukiln({"run"}), Exits(0));
  box.env["SLOW"] = box.dir() / ".cukiln/pid";
  EXPECT_THAT(box.cukiln({"run"}), Exits(130));
  const std::string state =
      read_if_present(fmt("/proc/{}/stat", trim(box.read(".cukiln/pid")))).value_or(") Z");
  EXPECT_THAT(state, HasSubstr(") Z"));
  EXPECT_THAT(box.cukiln({"gate"}), Exits(3));
}

constexpr auto kCopying = R"(
[build.b]
kind = "command"
cuda = false
run = "cp data {build_dir}/out"
outputs = { out = "out" }
[test.t]
build = "b"
gpu = false
files = "data"
run = "cmp {out} data"
)";

// For a long run, add --gtest_repeat: each round has a seed of its own.
TEST(Faults, ABuildThatIsKilledOrOutOfRoomLeavesNoWrongBundle) {
  static std::mt19937 random(3);  // NOLINT(bugprone-random-generator-seed)
  const Sandbox box;
  const std::string project = "it's a, \"é\"";
  box.write(project + "/cukiln.toml", kCopying);
  std::string data(1 << 20, '\0');
  std::ranges::generate(data, std::ref(random));
  box.write(project + "/data", data);
  const fs::path half_packed = project + "/.cukiln/bundles/cukiln.0123456789abcdef.tmp";
  box.write(half_packed / "part", "");
  const double whole = box.cukiln({"-C", project, "build"}).wall.count();
  EXPECT_FALSE(fs::exists(box.dir() / half_packed));
  for (int round = 0; round < 10; ++round) {
    box.write(project + "/data", data += 'x');
    const std::string moment = fmt("{:.4f}", std::uniform_real_distribution(0.001, whole)(random));
    // The build's own output still fits, and its bundle does not.
    Strings argv = round == 0
                       ? Strings{"sh", "-c", "trap '' XFSZ; ulimit -f 2049; exec \"$@\"", "-"}
                       : Strings{"timeout", "-sKILL", moment};
    argv.append_range(Strings{executable(), "-C", project, "build"});
    const platform::Outcome broken = box.run(argv);
    if (round == 0) {
      EXPECT_THAT(broken, ExitsSaying(1, "File too large"));
    }
    EXPECT_NE(box.cukiln({"-C", project, "gate"}).status, 0);
    ASSERT_THAT(box.cukiln({"-C", project, "run"}), ExitsSaying(0, "1 passed"));
  }
}

TEST(Faults, NoCredentialReachesALogOrAResult) {
  Sandbox box;
  box.env["CUKILN_REMOTE_TOKEN"] = "hunter2-token";
  box.env["AWS_ACCESS_KEY_ID"] = "prefix";
  box.env["AWS_SESSION_TOKEN"] = "prefix-hunter2";
  box.env["SIGNING_KEY"] = "hunter2-key\r\nhunter2-second-line\n";
  box.env["PIP_INDEX_URL"] = "http://me:hunter2@127.0.0.1/simple";
  box.write("cukiln.toml",
            "github.secrets = 'SIGNING_KEY'\n[build.b]\nkind = 'command'\ncuda = false\n"
            "run = 'env | grep hunter; false'\n");
  const platform::Outcome outcome = box.cukiln({"run"});
  EXPECT_THAT(outcome, ExitsSaying(1, "http://***@127.0.0.1/simple"));
  EXPECT_THAT(outcome.err, Not(HasSubstr("hunter2")));
  EXPECT_EQ(box.run({"grep", "-r", "hunter2", ".cukiln"}).out, "");
}

TEST(Sources, LineEndsCountUnlessGitChangedThem) {
  const Sandbox box;
  box.write("cukiln.toml", "[check.c]\nrun = 'true'\n");
  box.write("a.bat", "one\n");
  box.write("a.sh", "one\n");
  box.write(".gitattributes", "*.bat eol=crlf\n");
  ASSERT_THAT(box.run({"sh", "-c", "git init -q && git add ."}), Exits(0));
  ASSERT_THAT(box.cukiln({"run"}), Exits(0));
  box.write("a.bat", "one\r\n");
  EXPECT_THAT(box.cukiln({"gate"}), Exits(0));
  box.write("a.sh", "one\r\n");
  EXPECT_THAT(box.cukiln({"gate"}), Exits(3));
}

}  // namespace
}  // namespace cukiln::testing
