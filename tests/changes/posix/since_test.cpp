#include "base/json.h"
#include "pipeline/project.h"

namespace cukiln::testing {
namespace {

/// Two CMake builds that share an included file, each with a test, and a check.
class Since : public ::testing::Test, public Sandbox {
 protected:
  void SetUp() override {
    offer_cmake(*this);
    write("cukiln.toml", R"([changes]
      ignore = ["docs/**", "*.md"]
      [check.lint]
      run = "true"
      [build.a]
      kind = "cmake"
      cuda = false
      dir = "a"
      [build.b]
      kind = "cmake"
      cuda = false
      dir = "b"
      args = "-GUnix Makefiles"
      outputs = { b = "b" }
      [test.ta]
      build = "a"
      gpu = false
      [test.tb]
      build = "b"
      gpu = false
      files = "checks/*.sh"
      run = "for each in checks/*.sh; do sh $each {b} || exit; done"
    )");
    write("a/CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.20)
      project(a C)
      include(../cmake/cccl.cmake)
      file(GLOB sources src/*.c)
      add_subdirectory(part)
      if(EXISTS ${CMAKE_SOURCE_DIR}/../docs/switch.md)
      endif()
      include(local.cmake OPTIONAL)
      add_executable(a ${sources})
      target_include_directories(a PRIVATE ../docs ../include)
      target_link_options(a PRIVATE -Wl,--version-script=${CMAKE_SOURCE_DIR}/symbols.md)
      add_custom_target(format COMMAND clang-format)
      enable_testing()
      add_test(NAME one COMMAND a data/cases.md WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})
    )");
    write("a/part/CMakeLists.txt", "read_status(status.md)");
    write("a/part/status.md", "0");
    write("a/symbols.md", "{ local: *; };");
    write("a/data/cases.md", "");
    write("a/README.md", "");
    write("a/src/main.c",
          "#include \"shared.h\"\n#include \"status.h\"\n"
          "#if __has_include(<extra.h>)\n#endif\nint main() { return STATUS; }\n");
    write("cmake/cccl.cmake", R"(function(read_status file)
        file(READ ${file} status)
        file(CONFIGURE OUTPUT ${CMAKE_BINARY_DIR}/status.h CONTENT "#define STATUS ${status}\n")
      endfunction()
      include_directories(${CMAKE_BINARY_DIR})
    )");
    write("include/shared.h", "\n");
    write("b/CMakeLists.txt",
          "cmake_minimum_required(VERSION 3.20)\nproject(b C)\n"
          "include(../cmake/cccl.cmake)\nadd_executable(b main.c)\n"
          "target_precompile_headers(b PRIVATE ../docs/early.h)\n");
    write("b/main.c", "#include \"linked.h\"\n#include \"../vendor/lib.h\"\nint main() {}\n");
    write("docs/real.h", "\n");
    write("docs/early.h", "\n");
    write("docs/real.sh", "");
    write("checks/one.sh", "$1");
    write("docs/guide.txt", "");
    write("tools/release.sh", "");
    write(".gitignore", "local.*\n");
    env["GIT_CONFIG_GLOBAL"] = home() / "gitconfig";
    shell(R"(git config --global user.name test; git config --global user.email test@example.invalid
      git config --global protocol.file.allow always; ln -s ../docs/real.h b/linked.h
      ln -s ../docs/real.sh checks/linked.sh
      git init -q -b main ../vendor; cd ../vendor; echo > lib.h; echo > other; git add .; git commit -qm lib
      cd ../project; git init -q -b main; git submodule add -q ../vendor; git add .; git commit -qm base
      git tag base)");
  }

  void shell(const std::string& script) {
    platform::output_of({.argv = {"sh", "-ec", script}, .env = env, .dir = dir()});
  }

  /// The names of the jobs that run, but for the check. Leaves the reasons in `reasons_`.
  std::string planned(const std::string& ref = "base", const std::string& folder = ".") {
    const auto outcome = cukiln({"-C", folder, "plan", "--json", "--since", ref});
    EXPECT_THAT(outcome, Exits(0));
    Strings names;
    reasons_.clear();
    for (const Json plan = parse_json(outcome.out, "plan"); const Json& job : plan.at("jobs")) {
      if (job.at("run")) names.push_back(job.at("name"));
      reasons_ += job.at("reason").get<std::string>() + "\n";
    }
    EXPECT_EQ(names.at(0), "lint");
    return join(std::span(names).subspan(1), " ");
  }

  const std::string all_ = "a b ta tb";
  std::string reasons_;
};

TEST_F(Since, RunsWhatEachChangeCanAffect) {
  EXPECT_EQ(planned(), all_);
  EXPECT_THAT(reasons_, HasSubstr("no record"));
  ASSERT_THAT(cukiln({"run"}), Exits(0));
  struct Case {
    const char* change;
    std::string runs;
    const char* reason;
  };
  const Case cases[] = {
      {"touch a/src/main.c; echo > build.log", "", "none of its inputs changed"},
      {"echo >> docs/guide.txt; echo >> a/README.md; echo > b/NOTES.md", "",
       "none of its inputs changed"},
      {"echo >> cmake/cccl.cmake", all_, "cmake/cccl.cmake changed\ncmake/cccl.cmake changed\n"},
      {"echo >> a/src/main.c", "a ta", "a/src/main.c changed"},
      {"echo >> b/main.c; git commit -qam edit", "b tb", "b/main.c changed"},
      {"echo >> include/shared.h", "a ta", "include/shared.h changed"},
      {"echo > a/src/new.c", "a ta", "a/src/new.c is new"},
      {"git rm -q include/shared.h", "a ta", "include/shared.h was removed"},
      {"git mv b/main.c docs/main.c", "b tb", "b/main.c was removed"},
      {"echo >> tools/release.sh", all_, "tools/release.sh changed, and no job claims it"},
      {"echo > cmake/new.cmake", all_, "cmake/new.cmake is new, and no job claims it"},
      {"echo >> checks/one.sh", "tb", "its bundle is in the store"},
      {"echo >> cukiln.toml", all_, "cukiln.toml changed"},
      {"echo 'format = 1' > cukiln.lock; git add .", all_, "cukiln.lock changed"},
      {"echo >> vendor/lib.h", "b tb", "vendor/lib.h changed"},
      {"cd vendor; echo >> lib.h; git commit -qam edit; cd ..; git commit -qam bump", "b tb",
       "vendor/lib.h"},
      {"echo >> vendor/other", all_, "vendor/other changed"},
      // What a build reads, or looks for, beats `ignore`.
      {"echo 1 > a/part/status.md", "a ta", "a/part/status.md changed"},
      {"echo >> a/symbols.md", "a ta", "a/symbols.md changed"},
      {"echo >> a/data/cases.md", "a ta", "a/data/cases.md changed"},
      {"echo > docs/switch.md", "a ta", "docs/switch.md changed"},
      {"echo > docs/shared.h", "a ta", "docs/shared.h is new"},
      {"echo > docs/extra.h", "a ta", "docs/extra.h is new"},
      {"echo >> docs/real.h", "b tb", "docs/real.h changed"},
      {"echo >> docs/early.h", "b tb", "docs/early.h changed"},
      {"echo >> docs/real.sh", "tb", "docs/real.sh changed"},
      {"echo > checks/local.sh", "tb", "a file of `checks/*.sh` that git ignores changed"},
      {"ln -sf ../include/shared.h b/linked.h", "b tb", "b/linked.h changed"},
      {"echo > a/local.cmake", "a ta", "a/local.cmake changed"},
  };
  for (const Case& each : cases) {
    shell(each.change);
    EXPECT_EQ(planned(), each.runs) << each.change << "\n" << reasons_;
    EXPECT_THAT(reasons_, HasSubstr(each.reason)) << each.change;
    shell("git reset -q --hard base; git submodule -q update -f; git clean -qfdx -e .cukiln");
  }

  EXPECT_EQ(cukiln({"inputs", "b"}).out,
            "b/CMakeLists.txt\nb/linked.h\nb/main.c\ncmake/cccl.cmake\n"
            "cukiln.toml\ndocs/early.h\ndocs/real.h\nvendor/lib.h\n");
  EXPECT_THAT(cukiln({"plan", "--since", "nowhere"}), ExitsSaying(2, "knows no commit `nowhere`"));

  // Only this side of the merge base counts.
  shell(
      "echo >> a/src/main.c; git commit -qam theirs; git checkout -qb topic base\n"
      "echo >> b/main.c; git commit -qam ours\n"
      "git clone -q --recurse-submodules . ../deep; git clone -q --depth 1 file://$PWD ../shallow");
  EXPECT_EQ(planned("main"), "b tb");
  EXPECT_EQ(planned("origin/main", "../deep"), "b tb");
  EXPECT_EQ(planned("origin/main", "../shallow"), all_);
  EXPECT_THAT(reasons_, HasSubstr("shallow clone"));
}

TEST_F(Since, SkipsOnlyAgainstAPassOnTheSameSources) {
  const auto has_tree = [&] { return !expand_glob(dir(), ".cukiln/build/*").empty(); };
  shell("echo >> a/src/main.c");
  ASSERT_THAT(cukiln({"run"}), Exits(0));
  shell("git checkout -q .");
  EXPECT_EQ(planned(), all_) << "the run was of other sources";

  // CMake alone would not see this edit, and the test would pass.
  shell("printf 1 > a/part/status.md; git commit -qam red");
  ASSERT_THAT(cukiln({"run"}), Exits(1));
  EXPECT_EQ(planned("HEAD"), "ta");

  shell("printf 0 > a/part/status.md; git commit -qam green");
  env["CUKILN_REMOTE"] = home() / "remote";
  ASSERT_THAT(cukiln({"run"}), Exits(0));
  shell("rm -r .cukiln \"$CUKILN_HOME/cache\"; echo >> docs/guide.txt; git commit -qam docs");
  EXPECT_THAT(cukiln({"run", "--since", "HEAD~"}), ExitsSaying(0, "Skipped 4 jobs"));
  EXPECT_THAT(cukiln({"gate"}), ExitsSaying(0, "Skipped 4 jobs"));
  EXPECT_EQ(planned("HEAD"), "") << "skipped jobs carry their records forward";

  write("checks/two.sh", "false");
  EXPECT_THAT(cukiln({"gate"}), Exits(3));
  EXPECT_THAT(cukiln({"run", "--since", "HEAD"}), ExitsSaying(1, "taken from the store"));
  shell("git rm -q checks/one.sh; echo 'test ! -e checks/one.sh && $1' > checks/two.sh");
  EXPECT_THAT(cukiln({"run", "--since", "HEAD"}), ExitsSaying(0, "taken from the store"));
  EXPECT_FALSE(has_tree());

  shell(
      "grep -rlZ bundle \"$CUKILN_HOME/cache\" \"$CUKILN_REMOTE\" | xargs -0 grep -lZ sources | "
      "xargs -0 rm");
  EXPECT_THAT(cukiln({"run", "--since", "HEAD"}), ExitsSaying(0, "Building build-b"));
}

TEST_F(Since, IsNotMisledByWhatGitHidesOrByACommitDuringTheRun) {
  write("cukiln.toml", R"(
    changes.ignore = "vendor"
    check.lint.run = "true"
    build.c = { kind = "command", cuda = false, run = "true", inputs = "vendor/lib.h" }
    test.one = { build = "c", gpu = false, files = "checks", run = 'eval "$MEDDLE"' }
    test.two = { build = "c", gpu = false, run = "true" })");
  shell("git commit -qam small");
  ASSERT_THAT(cukiln({"run"}), Exits(0));
  EXPECT_EQ(planned("HEAD"), "");

  for (const std::string flag : {"assume-unchanged", "skip-worktree"}) {
    shell("git update-index --" + flag + " checks/one.sh; echo >> checks/one.sh");
    EXPECT_EQ(planned("HEAD"), "c one two") << flag;
    shell("git update-index --no-" + flag + " checks/one.sh");
    EXPECT_EQ(planned("HEAD"), "one two") << "each test may read the other's files";
    shell("git checkout -q .");
  }

  env["MEDDLE"] = fmt("cd '{}'; echo >> checks/one.sh; git commit -qam meanwhile", dir().string());
  EXPECT_THAT(cukiln({"run"}), ExitsSaying(3, "sources changed during the run: checks/one.sh"));
  EXPECT_EQ(planned("HEAD"), "c one two") << "that commit was never tested";
  EXPECT_THAT(cukiln({"gate"}), ExitsSaying(3, "stale"));
  shell("git reset -q --hard HEAD~");

  shell("echo >> vendor/other");
  env["GIT_INDEX_FILE"] = ".git/index";
  EXPECT_EQ(planned("HEAD"), "") << "as in a pre-commit hook";
  env.erase("GIT_INDEX_FILE");
  shell(
      "git submodule -q deinit -f vendor; git update-index --cacheinfo 160000,$(git rev-parse "
      "HEAD),vendor");
  EXPECT_EQ(planned("HEAD"), "c one two") << "an input may have changed with the submodule";
}

TEST_F(Since, ABuildThatRunsScriptsNeedsDeclaredInputs) {
  write("cukiln.toml", read("cukiln.toml") + R"(
    [build.c]
    kind = "command"
    cuda = false
    needs = "b"
    run = "true"
    inputs = ["tools", "local.cmake"])");
  shell("echo 'execute_process(COMMAND sh -c true)' >> a/CMakeLists.txt; git commit -qam script");
  ASSERT_THAT(cukiln({"run"}), Exits(0));
  shell("echo >> docs/guide.txt");
  EXPECT_EQ(planned("HEAD"), "");
  shell("echo >> tools/release.sh");
  EXPECT_EQ(planned("HEAD"), "a b c ta");
  EXPECT_THAT(reasons_, HasSubstr("execute_process() at CMakeLists.txt:15 may read it"));
  EXPECT_THAT(cukiln({"run", "--since", "HEAD"}), ExitsSaying(0, "Skipped 1 job"));
  shell("git checkout -q .; echo > local.cmake");
  EXPECT_EQ(planned("HEAD"), "a b c ta tb") << "git ignores this declared input";
  EXPECT_THAT(cukiln({"inputs", "a"}), ExitsSaying(0, "give it `inputs`"));
}

}  // namespace
}  // namespace cukiln::testing
