// After any change that makes a fresh clone fail, no kept state may give a pass.
#include "project/posix/git_project.h"

namespace cukiln::testing {
namespace {

constexpr auto kCMakeProject = R"(
printf '[build.app]\nkind = "cmake"\ncuda = false\n[test.app]\nbuild = "app"\ngpu = false\n' > cukiln.toml
cat > CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.20)
set(CMAKE_C_COMPILER_FORCED ON)
project(app C)
enable_testing()
add_executable(app main.c)
target_include_directories(app PRIVATE early include ${CMAKE_BINARY_DIR})
add_test(NAME app COMMAND app)
END
mkdir include; echo '#define STATUS 0' > include/status.h
printf '#include <status.h>\nint main(void) { return STATUS; }\n' > main.c
)";

constexpr auto kMakeProject = R"(
cat > cukiln.toml <<'END'
[build.app]
kind = "command"
cuda = false
run = "make"
outputs = { app = "app" }
[test.app]
build = "app"
gpu = false
run = "./app"
END
printf 'app: main.o\n\tcc main.o -o $@\nmain.o: main.c\n\tcc -Iinclude -DOFFSET=0 $(EXTRA) -c main.c\n' > Makefile
printf 'app\n*.o\n' > .gitignore
mkdir include; echo '#define STATUS 0' > include/status.h
printf '#include <status.h>\nint main(void) { return STATUS + OFFSET; }\n' > main.c
)";

constexpr auto kDataProject = R"(
printf '[test.data]\ngpu = false\nfiles = "data"\nrun = "grep -q good data/input.txt"\n' > cukiln.toml
)";

struct Scenario {
  const char* name;
  const char* project;
  const char* setup;
  const char* change;           ///< It is committed afterwards.
  const char* variable = "";    ///< NAME=VALUE, set after the change.
  const char* directory = ".";  ///< Of the project, in the repository.
};

const Scenario kScenarios[] = {
    {"OlderModificationTime", kCMakeProject, "",
     "echo '#define STATUS 1' > new; touch -d 2020-01-01 new; mv new include/status.h"},
    {"ShadowingHeader", kCMakeProject, "", "mkdir early; echo '#define STATUS 1' > early/status.h"},
    {"IgnoredShadowingHeader", kCMakeProject, "echo early > .gitignore",
     "mkdir early; echo '#define STATUS 1' > early/status.h"},
    {"IgnoredHeader", kCMakeProject, "echo include > .gitignore",
     "echo '#define STATUS 1' > include/status.h"},
    {"HeaderBesideTheProject", kCMakeProject,
     "mv include ..; sed -i 's, include , ../include ,' CMakeLists.txt",
     "echo '#define STATUS 1' > ../include/status.h", "", "app"},
    {"HeaderOutsideTheRepository", kCMakeProject,
     "mv include ..; sed -i 's, include , ../include ,' CMakeLists.txt",
     "echo '#define STATUS 1' > ../include/status.h; touch -d 2020-01-01 ../include/status.h"},
    {"RemovedConfigureFile", kCMakeProject,
     "mv include/status.h status.in; echo 'configure_file(status.in status.h)' >> CMakeLists.txt",
     "sed -i /configure_file/d CMakeLists.txt"},
    {"RemovedConfigureFileAmongSources", kCMakeProject,
     "mv include/status.h status.in; echo include > .gitignore\n"
     "echo 'configure_file(status.in ${CMAKE_SOURCE_DIR}/include/status.h)' >> CMakeLists.txt",
     "sed -i /configure_file/d CMakeLists.txt"},
    {"InputOfExecuteProcess", kCMakeProject,
     "mv include/status.h status.txt; echo 'cat status.txt' > generate.sh\n"
     "echo 'execute_process(COMMAND sh generate.sh OUTPUT_FILE ${CMAKE_BINARY_DIR}/status.h)' >> "
     "CMakeLists.txt",
     "echo '#define STATUS 1' > status.txt"},
    {"CompiledInputOfCustomCommand", kCMakeProject,
     "rm include/status.h; echo 'echo \"#define STATUS $(grep -c TODO $1/main.c)\" > status.h' > "
     "generate.sh\n"
     "echo 'add_custom_command(OUTPUT status.h COMMAND sh ${CMAKE_SOURCE_DIR}/generate.sh "
     "${CMAKE_SOURCE_DIR})' >> CMakeLists.txt\n"
     "echo 'target_sources(app PRIVATE ${CMAKE_BINARY_DIR}/status.h)' >> CMakeLists.txt",
     "echo '// TODO' >> main.c"},
    {"TestIncludeFile", kCMakeProject,
     "echo 'add_test(more /bin/true)' > more.cmake; echo 'files = \"more.cmake\"' >> cukiln.toml\n"
     "echo 'set_property(DIRECTORY PROPERTY TEST_INCLUDE_FILES ${CMAKE_SOURCE_DIR}/more.cmake)' >> "
     "CMakeLists.txt",
     "echo 'add_test(more /bin/false)' > more.cmake"},
    {"CompilerVariable", kCMakeProject, "", "", "CFLAGS=-Dmain=other"},
    {"VariableOfCMakeFile", kCMakeProject,
     "echo 'target_compile_options(app PRIVATE $ENV{EXTRA})' >> CMakeLists.txt", "",
     "EXTRA=-Dmain=other"},
    {"CompiledInDataPath", kCMakeProject,
     "echo 0 > status.txt; printf 'reuse = true\\n[changes]\\nignore = \"*.txt\"\\n' >> "
     "cukiln.toml\n"
     "echo 'target_compile_definitions(app PRIVATE DATA=\"${CMAKE_SOURCE_DIR}/status.txt\")' >> "
     "CMakeLists.txt\n"
     "printf '#include <stdio.h>\\n#define STATUS fgetc(fopen(DATA, \"r\")) - 48\\n' > "
     "include/status.h",
     "echo 1 > status.txt"},
    {"MakefileFlag", kMakeProject, "", "sed -i s/OFFSET=0/OFFSET=1/ Makefile"},
    {"MakeUndeclaredHeader", kMakeProject, "", "echo '#define STATUS 1' > include/status.h"},
    {"MakeIgnoredHeader", kMakeProject, "echo include >> .gitignore",
     "echo '#define STATUS 1' > include/status.h"},
    {"MakeHeaderBesideTheProject", kMakeProject,
     "mv include ..; sed -i s,-Iinclude,-I../include, Makefile",
     "echo '#define STATUS 1' > ../include/status.h", "", "app"},
    {"MakeHeaderOutsideTheRepository", kMakeProject,
     "mv include ..; sed -i s,-Iinclude,-I../include, Makefile",
     "echo '#define STATUS 1' > ../include/status.h"},
    {"MakeVariable", kMakeProject, "", "", "EXTRA=-Dmain=other"},
    {"OutputBuiltByHand", kMakeProject, "", "make -s; sed -i s/^app:/other:/ Makefile"},
    {"IgnoredTestFile", kDataProject,
     "mkdir data; echo good > data/input.txt; echo data > .gitignore", "echo bad > data/input.txt"},
    {"RemovedIgnoredTestFile", kDataProject,
     "mkdir data; touch data/README; echo good > data/input.txt; echo input.txt > .gitignore",
     "rm data/input.txt"},
    {"TestFileBehindLink", kDataProject,
     "mkdir ../set; echo good > ../set/input.txt; ln -s ../set data", "echo bad > data/input.txt"},
};

class StaleVerdict : public ::testing::TestWithParam<Scenario> {};

TEST_P(StaleVerdict, IsNeverAPass) {
  const Scenario& scenario = GetParam();
  GitProject project;
  const std::string prologue = fmt("mkdir -p {0}; cd {0}\n", scenario.directory);
  const auto run_cukiln = [&](Strings arguments) {
    arguments.insert_range(arguments.begin(), Strings{"-C", scenario.directory});
    return project.cukiln(arguments);
  };
  project.run_shell(prologue + scenario.project + scenario.setup);
  project.commit_all();
  ASSERT_THAT(run_cukiln({"run"}), Exits(0));
  ASSERT_THAT(run_cukiln({"gate"}), Exits(0));
  EXPECT_EQ(project.run_shell("git status --porcelain"), "");

  project.run_shell(prologue + scenario.change);
  project.commit_all();
  if (const std::string_view variable = scenario.variable; !variable.empty()) {
    const std::size_t equals = variable.find('=');
    project.env[std::string(variable.substr(0, equals))] = variable.substr(equals + 1);
  }
  EXPECT_THAT(run_cukiln({"gate"}), ExitsSaying(3, "stale"));
  EXPECT_THAT(run_cukiln({"run", "--since", "HEAD~"}), Exits(1));
  EXPECT_THAT(run_cukiln({"gate"}), Exits(1));
}

INSTANTIATE_TEST_SUITE_P(Changes, StaleVerdict, ::testing::ValuesIn(kScenarios),
                         [](const auto& test) { return test.param.name; });

TEST(KeptTree, RecompilesOnlyAnEditedFile) {
  const GitProject project;
  project.run_shell(std::string(kCMakeProject) +
                    "echo 'int other;' > other.c; sed -i 's/main.c/main.c other.c/' "
                    "CMakeLists.txt; touch README");
  ASSERT_THAT(project.cukiln({"run"}), Exits(0));
  project.run_shell("echo 'int more;' >> other.c; echo text > README");
  EXPECT_THAT(project.cukiln({"run"}), ExitsSaying(0, "0 of 1 compile cached"));
}

TEST(KeptTree, IsResetAfterAnEditDuringTheCompile) {
  GitProject project;
  project.run_shell(kCMakeProject);
  project.write_script("../editing-cc", fmt(R"(#!/bin/sh
cc "$@" || exit
case "$*" in *"-c "*/main.c*) echo '#define STATUS 1' > {}/include/status.h ;; esac)",
                                            project.dir().string()));
  project.env["CC"] = project.dir().parent_path() / "editing-cc";
  EXPECT_THAT(project.cukiln({"run", "--here"}),
              ExitsSaying(3, "sources changed during the run: include/status.h"));
  EXPECT_THAT(project.cukiln({"run"}), Exits(1));
}

TEST(KeptTree, IsNotTestedAfterAnEditThatWasReverted) {
  GitProject project;
  project.run_shell(std::string(kCMakeProject) + "echo '#define STATUS 1' > include/status.h");
  project.write_script("../editing-cc", fmt(R"(#!/bin/sh
case "$*" in *"-c "*/main.c*) ;; *) exec cc "$@" ;; esac
echo '#define STATUS 0' > {0}/include/status.h
cc "$@"
echo '#define STATUS 1' > {0}/include/status.h)",
                                            project.dir().string()));
  project.env["CC"] = project.dir().parent_path() / "editing-cc";
  EXPECT_THAT(project.cukiln({"run"}), ExitsSaying(1, "in a copy of the sources"));
}

TEST(Since, RunsAJobThatFailedOnTheSameSources) {
  GitProject project;
  project.write("cukiln.toml",
                "changes.ignore = '*.md'\ncache.remote = '../remote'\n"
                "[test.t]\ngpu = false\nrun = 'test ! -e \"$FAULT\"'\n");
  project.env["FAULT"] = project.home() / "fault";
  project.commit_all();
  ASSERT_THAT(project.cukiln({"run"}), Exits(0));
  project.env["CUKILN_REMOTE_READONLY"] = "1";
  project.run_shell("touch $FAULT a.md");
  project.commit_all();
  ASSERT_THAT(project.cukiln({"run"}), Exits(1));
  project.run_shell("rm -r .cukiln");
  EXPECT_THAT(project.cukiln({"run", "--since", "HEAD~"}), Exits(1));
  project.run_shell("git reset -q --hard HEAD~");
  ASSERT_THAT(project.cukiln({"run"}), Exits(1));
  project.run_shell("rm -r .cukiln");
  EXPECT_THAT(project.cukiln({"run", "--since", "HEAD"}), Exits(1)) << "the remote has a pass";
}

}  // namespace
}  // namespace cukiln::testing
