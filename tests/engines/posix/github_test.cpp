#include "base/json.h"
#include "engines/github_report.h"
#include "engines/network.h"

namespace cukiln::testing {
namespace {

/// The folder of act, actionlint and zizmor, which come from conda-forge.
fs::path tools() {
  const fs::path folder = fs::canonical(source_dir() / ".dev" / "env").parent_path();
  platform::output_of(
      {.argv = {
           "flock", folder / "github.lock", "bash", "-c",
           R"(source "$0/tools/environment.sh"; ensure_environment "$1" github "$0/tests/engines/tools.txt")",
           source_dir(), folder}});
  return folder / "github" / "bin";
}

constexpr auto kEverything = R"toml(
  [matrix]
  cuda = ["12.8"]
  platform = ["linux-64", "win-64"]
  sets = { docs = [{ kind = "check" }], wide = [{ cuda = "12.8" }] }
  [build.kernels]
  kind = "cmake"
  [test.unit]
  build = "kernels"
  [check.lint]
  run = "echo $(touch pwned)"
  [runner.h100]
  gpu = "sm_90"
  github = ["self-hosted", "job-{run_id}-${{ github.run_attempt }}", "{odd}"]
  container = { image = "cuda:13", options = "--cap-add=SYS_ADMIN" }
  [github]
  branches = ["main", "rel-*", "pull-request/[0-9]+"]
  pull_requests = true
  owner = "acme"
  nightly = "wide"
  skip = "[no-ci]"
  only = { "[doc-only]" = "docs" }
  secrets = "CUKILN_REMOTE_TOKEN"
  cukiln.url = "https://example.invalid/$(id)-{platform}.{archive}"
  cukiln.sha256.linux-64 = "1111111111111111111111111111111111111111111111111111111111111111"
  cukiln.sha256.win-64 = "2222222222222222222222222222222222222222222222222222222222222222"
  build.before = [{ run = "echo one\necho two", env = { A = "on" } }]
  test.after = [{ if = "always()", run = "echo end" }]
  test.timeout = "1h")toml";

TEST(Workflow, PassesTheLintersAndHoldsNothingOfTheMatrix) {
  Sandbox box;
  platform::prepend_path(box.env, "PATH", tools());
  for (const char* config : {"[build.x]\nkind = 'cmake'\n[test.y]\nbuild = 'x'", kEverything}) {
    box.write("cukiln.toml", config);
    EXPECT_THAT(box.cukiln({"github", "--check"}), Exits(1));
    ASSERT_THAT(box.cukiln({"github"}), Exits(0));
    const std::string file = ".github/workflows/cukiln.yml";
    EXPECT_THAT(box.run({"actionlint", file}), Exits(0));
    EXPECT_THAT(box.run({"zizmor", "--offline", "--no-progress", "--strict-collection", file}),
                Exits(0));
    EXPECT_THAT(box.read(file), Not(HasSubstr("pwned")));
    box.write(file, replace_all(box.read(file), "\n", "\r\n"));
    EXPECT_THAT(box.cukiln({"github", "--check"}), Exits(0));
  }
  const fs::path own = source_dir() / ".github/workflows/ci.yml";
  EXPECT_THAT(box.run({"actionlint", own}), Exits(0));
  EXPECT_THAT(box.run({"zizmor", "--offline", "--no-progress", source_dir() / "action.yml", own}),
              Exits(0));
  edit(box, "cukiln.toml", R"(["12.8"])", R"(["12.8", "13.0"])");
  EXPECT_THAT(box.cukiln({"github", "--check"}), Exits(0));

  edit(box, "cukiln.toml", "[check.lint]", "[check.lint]\nplatform = 'win-arm64'");
  ASSERT_THAT(box.cukiln({"github"}), Exits(0));
  EXPECT_THAT(box.read(".github/workflows/cukiln.yml"),
              ::testing::AllOf(::testing::ContainsRegex("win-arm64 2+ [^ ]+-win-64.zip"),
                               HasSubstr("\n  merge_group:\n")));

  const std::tuple<const char*, const char*, const char*> mistakes[] = {
      {"\"acme\"", "\"a' || '\"", "is not a GitHub account"},
      {"\"rel-*\"", "\"${{github.actor}}\"", "is not a branch"},
      {"{odd}", "${{ github.head_ref }}", "holds an expression"},
      {"sha256.win-64", "sha256.win-arm64", "no checksum for win-64"},
      {"\"1111", "\"", "is not a SHA-256"},
      {"nightly = \"wide\"", "nightly = \"wid\"", "did you mean `wide`?"},
      {"run = \"echo end\"", "name = \"x\"", "either `uses` or `run`"},
  };
  for (const auto& [from, to, message] : mistakes) {
    box.write("cukiln.toml", replace_all(kEverything, from, to));
    EXPECT_THAT(box.cukiln({"github"}), ExitsSaying(2, message));
  }
}

TEST(Annotations, PointAtTheLine) {
  const std::pair<const char*, const char*> cases[] = {
      {"/w/src/a.cu(12): error: identifier \"x\" is undefined", "file=src/a.cu,line=12::error: id"},
      {"C:\\w\\a.cpp(3,7): error C2065: 100%", "file=a.cpp,line=3::error C2065: 100%25\n"},
      {"/w/a,b.c:4:1: fatal error: no", "file=a%2Cb.c,line=4::fatal error: no"},
      {"error[E0425]: no value\n --> src/lib.rs:9:5", "file=src/lib.rs,line=9::error[E0425]"},
      {"CMake Error at CMakeLists.txt:2 (message):\n  why",
       "file=CMakeLists.txt,line=2::(message):  why"},
      {"/w/a.c:4:1: warning: error-prone", "::error title=job::it failed\n"},
  };
  for (const auto& [log, command] : cases) {
    EXPECT_THAT(engines::annotations(
                    {.id = "job", .status = runner::Status::kFailed, .reason = "it failed"}, log,
                    false, {"/w", "C:\\w"}),
                HasSubstr(command));
  }
}

class Github : public PrivateNetwork {
 protected:
  void SetUp() override {
    const fs::path folder = tools();
    PrivateNetwork::SetUp();
    if (IsSkipped()) return;
    platform::prepend_path(env, "PATH", folder);
    env["SOURCE"] = source_dir();
    env["CUKILN"] = executable();
    shell(R"(bash "$SOURCE/tests/engines/stand_ins.sh"; mkdir $DIR/home
      tar -cf $DIR/cukiln.tar -C "${CUKILN%/*}" cukiln
      git init -q -b main; git config user.name test; git config user.email test@example.invalid)");
    // act closes a failed step's terminal with no wait, and so may lose the last of its output.
    write_file(scratch() / "linger.sh", "trap '[ $? = 0 ] || sleep 1' EXIT\n");
    release_ = fmt("url = \"file://{}/cukiln.tar\"\nsha256 = \"{}\"\n", scratch().string(),
                   sha256_file(scratch() / "cukiln.tar"));
  }

  /// Commits, and runs the workflows as for a push of that commit.
  platform::Outcome push(const std::string& message = "change") {
    const std::string before(trim(run({"git", "rev-parse", "--verify", "-q", "HEAD"}).out));
    shell("git add -A; git commit -q --allow-empty -m change; rm -rf $DIR/store/artifacts");
    write_file(scratch() / "event",
               dump_json({{"before", before}, {"head_commit", {{"message", message}}}}));
    env["RUN_ID"] = std::to_string(++runs_);
    return run({"bash", "-c", R"sh(
      for action in $(grep -rohE 'actions/(cache|[a-z]+-artifact)[a-z/]*@[0-9a-f]+' . | sed -E 's,/(save|restore),,' | sort -u); do
        name=${action#*/}; stand_ins+=(--local-repository "$action=$DIR/${name%@*}")
      done
      env -i NO_COLOR=1 PATH="$PATH" HOME=$DIR/home act push -e $DIR/event -P ubuntu-latest=-self-hosted \
        -P gpu-$RUN_ID=-self-hosted --action-offline-mode --no-cache-server --cache-server-addr 127.0.0.1 \
        --artifact-server-addr 127.0.0.1 --container-daemon-socket - --env STORE=$DIR/store --env DIR=$DIR \
        --env BASH_ENV=$DIR/linger.sh --env GITHUB_RUN_ID=$RUN_ID --env GITHUB_REPOSITORY=acme/project \
        "${stand_ins[@]}" >&2)sh"});
  }

  /// One of cukiln's steps, outside act.
  platform::Outcome step(const std::string& name, const std::string& event, const Json& payload) {
    write_file(scratch() / "event", dump_json(payload));
    env["GITHUB_EVENT_NAME"] = event;
    env["RUNNER_TEMP"] = scratch();
    env["GITHUB_EVENT_PATH"] = scratch() / "event";
    env["GITHUB_OUTPUT"] = env["GITHUB_STEP_SUMMARY"] = scratch() / "output";
    write_file(scratch() / "output", "");
    platform::Outcome outcome = cukiln({"github-step", name});
    outcome.out = read_file(scratch() / "output");
    return outcome;
  }

  std::string release_;
  int runs_ = 0;
};

TEST_F(Github, RunsUnderActGreenAndRed) {
  write("cukiln.toml", R"toml(
    [changes]
    ignore = "*.md"
    [build.tool]
    kind = "command"
    cuda = false
    inputs = "tool.c"
    run = "echo build >> $DIR/ran; cc -c $PWD/tool.c && cc -o tool tool.o"
    outputs = { tool = "tool" }
    [test.unit]
    build = "tool"
    gpu = false
    files = "test.sh"
    run = "sh test.sh {tool}"
    [github]
    owner = "acme"
    test.before = { run = "test ! -e cukiln.toml && echo machine >> $DIR/ran" }
    [github.cukiln]
    )toml" + release_);
  write("tool.c", "int main() { return 0; }\n");
  write("test.sh", "$1");
  ASSERT_THAT(cukiln({"github"}), Exits(0));
  const auto ran = [&] { return shell("touch $DIR/ran; cat $DIR/ran; rm $DIR/ran"); };

  EXPECT_THAT(push("$(touch $DIR/pwned)"), ExitsSaying(0, "2 jobs: 2 passed"));
  EXPECT_EQ(ran(), "build\nmachine\n");
  EXPECT_FALSE(fs::exists(scratch() / "pwned"));

  write("README.md", "words");
  EXPECT_THAT(push(), ExitsSaying(0, "Skipped 2 jobs"));
  EXPECT_EQ(ran(), "");

  write("test.sh", "$1; echo 'test.sh:1: Failure'; false");
  EXPECT_THAT(push(), ExitsSaying(1, "file=test.sh,line=1::unit"));
  EXPECT_EQ(ran(), "machine\n") << "the bundle comes from the cache";

  write("tool.c", "int main() {\n  return x;\n}\n");
  const auto red = push();
  EXPECT_THAT(red, ExitsSaying(1, "file=tool.c,line=2::error"));
  EXPECT_THAT(red.err, HasSubstr("Failed 2 jobs"));
  EXPECT_EQ(ran(), "build\n") << "no machine is taken for a bundle that is missing";

  shell("echo >> $DIR/cukiln.tar");
  EXPECT_THAT(push(), ExitsSaying(1, "did NOT match"));
  EXPECT_EQ(ran(), "");
}

TEST_F(Github, GivesTestsTheRunnersThatItsLabelsName) {
  write("cukiln.toml", R"toml(
    [test.unit]
    run = "true"
    [runner.box]
    gpu = "sm_90"
    github = "gpu-{run_id}"
    [github]
    test.before = { run = "touch $DIR/reached" }
    [github.cukiln]
    )toml" + release_);
  ASSERT_THAT(cukiln({"github"}), Exits(0));
  EXPECT_THAT(push(), Exits(1)) << "a test that does no GPU work is never green";
  EXPECT_TRUE(fs::exists(scratch() / "reached"));
}

TEST_F(Github, PlansByTheEventAndGatesOnEveryJob) {
  write("cukiln.toml", kEverything);
  const Json titled = {{"pull_request", {{"title", "Fix [Doc-Only] `$(id)`"}}}};
  EXPECT_THAT(step("plan", "schedule", Json::object()).out,
              HasSubstr(R"("runs_on":"[\"windows-2022\"]")"));
  const Json tests = read_json(scratch() / "cukiln/plan.json").at("tests");
  const Json& matrix = tests.at("test-unit-linux-64-cuda12.8-h100").at("matrix");
  EXPECT_EQ(matrix.at("runs_on"), R"(["self-hosted","job-{0}-{2}","{{odd}}"])");
  EXPECT_EQ(matrix.at("container").at("options"), "--gpus all --cap-add=SYS_ADMIN");

  const Json queued = {{"merge_group", {{"head_commit", {{"message", "[doc-only]"}}}}}};
  EXPECT_THAT(step("plan", "merge_group", queued).out, HasSubstr("kernels"));

  EXPECT_THAT(step("plan", "pull_request", titled).out, Not(HasSubstr("kernels")));
  EXPECT_THAT(step("gate", "pull_request", titled), ExitsSaying(3, "it has no result"));
  env["CUKILN_JOB"] = "check-lint";
  EXPECT_THAT(step("build", "pull_request", titled), Exits(0));
  EXPECT_THAT(
      step("gate", "pull_request", titled).out,
      ::testing::AllOf(HasSubstr("## Passed"), HasSubstr("| check-lint | linux-64 |  | passed |")));
  env["CUKILN_NEEDS"] = "success cancelled skipped";
  EXPECT_THAT(step("gate", "pull_request", titled), Exits(3));

  // A pull request that a bot copied to a branch has its title fetched.
  replace_file(scratch() / "repos/acme/project/pulls/7",
               R"({"title": "[no-ci]", "base": {"ref": "main"}})");
  serve("exec python3 -m http.server --bind 127.0.0.1 8000");
  ASSERT_TRUE(eventually([&] { return run({"bash", "-c", ": < /dev/tcp/127.0.0.1/8000"}).ok(); }));
  std::erase_if(env, [](const auto& entry) { return lowercase(entry.first).ends_with("_proxy"); });
  env["GITHUB_API_URL"] = "http://127.0.0.1:8000";
  env["GITHUB_REPOSITORY"] = "acme/project";
  env["GITHUB_TOKEN"] = "not-a-real-token";
  env["GITHUB_REF"] = "refs/heads/pull-request/7";
  EXPECT_EQ(step("plan", "push", Json::object()).out, "builds=[]\n");
  EXPECT_THAT(step("gate", "push", Json::object()), ExitsSaying(3, "the title holds [no-ci]"));
}

TEST_F(Github, RecordsNoJobWhoseOwnLaterStepMayHaveFailed) {
  for (const std::string after : {"", "build.after = [{ run = 'true' }]"}) {
    write("cukiln.toml", fmt(R"([github]
{}
[github.cukiln]
{}
[build.kept]
kind = "command"
cuda = false
run = "true"
inputs = "kept.txt"
[build.edited]
kind = "command"
cuda = false
run = "true"
inputs = "edited.txt"
)",
                             after, release_));
    write("kept.txt", after);
    write("edited.txt", "1");
    shell("git add -A; git commit -qm first");
    const Json pushed = {{"before", trim(run({"git", "rev-parse", "HEAD"}).out)}};
    ASSERT_THAT(step("plan", "push", Json::object()), Exits(0));
    env["CUKILN_JOB"] = "build-kept-linux-64";
    ASSERT_THAT(step("build", "push", Json::object()), Exits(0));
    env["CUKILN_NEEDS"] = "failure";
    EXPECT_THAT(step("gate", "push", Json::object()), Exits(3));
    write("edited.txt", "2");
    shell("git commit -qam second");
    EXPECT_EQ(step("plan", "push", pushed).out.contains("build-kept"), !after.empty()) << after;
  }
}

TEST_F(Github, RepeatsOnEachPlatformABuildThatServesAll) {
  write("cukiln.toml", R"(
    matrix.cuda = false
    build.pure = { kind = "command", platform = "win-64", run = "echo pure > {build_dir}/x", outputs.x = "x" }
    build.top = { kind = "command", platform = ["linux-64", "win-64"], needs = "pure", run = "grep pure {x}" })");
  ASSERT_THAT(step("plan", "schedule", Json::object()), Exits(0));
  const Json builds = read_json(scratch() / "cukiln/plan.json").at("builds");
  EXPECT_EQ(builds.at("build-top-win-64").at("jobs"),
            Json::array({"build-pure-win-64", "build-top-win-64"}));
  env["CUKILN_JOB"] = "build-top-linux-64";
  EXPECT_THAT(step("build", "schedule", Json::object()), Exits(0));
  EXPECT_THAT(expand_glob(scratch(), "cukiln-results/results/*"), ::testing::SizeIs(1));
}

class Action : public Github {
 protected:
  const fs::path toolkit_ = toolkit_root();  // While there is a network.
};

TEST_F(Action, GivesLaterStepsACachingNvcc) {
  write("action/action.yml", read_file(source_dir() / "action.yml"));
  write("kernel.cu", "__global__ void kernel() {}\n");
  write(".github/workflows/own.yml",
        fmt(R"(on: push
jobs:
  own:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: ./action
        with: {{cuda: "{}", source: installed, url: "file://{}/cukiln.tar", sha256: "{}"}}
      - run: nvcc -c kernel.cu -o kernel.o && nvcc -c kernel.cu -o kernel.o && cukiln cache stats --json
      - run: test -e "$CUDA_HOME/include/cuda_runtime.h"
)",
            kCuda, scratch().string(), sha256_file(scratch() / "cukiln.tar")));
  platform::prepend_path(env, "PATH", toolkit_ / "bin");
  EXPECT_THAT(push(), ExitsSaying(0, R"("hits": 1)"));
}

}  // namespace
}  // namespace cukiln::testing
