// A test that runs from a bundle has the verdict that ctest gives it in the build tree.
#include "pipeline/project.h"
#include "runner/results.h"

namespace cukiln::testing {
namespace {

class CTestParity : public ::testing::Test, public Sandbox {
 protected:
  void SetUp() override {
    offer_cmake(*this);
    write("source/cukiln.toml",
          "[build.app]\nkind = 'cmake'\ncuda = false\n"
          "[test.unit]\nbuild = 'app'\ngpu = false\njobs = 1\n");
  }

  platform::Outcome run_project(const std::string& languages, const std::string& commands) {
    write("source/CMakeLists.txt",
          fmt("cmake_minimum_required(VERSION 3.20)\nproject(parity {})\nenable_testing()\n{}",
              languages, commands));
    return cukiln({"-C", "source", "run"});
  }
};

TEST_F(CTestParity, CMakeToolsAndExpectedFailuresAgree) {
  // Each runs with and without WILL_FAIL, in a directory of its own, and is followed by a test of
  // its effect.
  const std::pair<const char*, const char*> commands[] = {
      {"-E copy file new/copy", "test -f new/copy"},
      {"-E copy file file", "test -f file"},
      {"-E copy file script directory", "test -x directory/script"},
      {"-E copy script file", "test -x file"},
      {"-E copy file script absent", "test -e absent"},
      {"-E copy directory new", "test -d new"},
      {"-E copy absent file", "test -f file"},
      {"-E copy file", "true"},
      {"-E compare_files file file", "true"},
      {"-E compare_files file script", "true"},
      {"-E compare_files file absent", "true"},
      {"-E compare_files file file 0", "true"},
      {"-E cat directory", "true"},
      {"-E remove directory", "test -d directory"},
      {"-E remove absent file", "test -f file"},
      {"-E remove_directory file directory", "test -f file && test ! -d directory"},
      {"-E rm -f", "true"},
      {"-E rm -v file", "test -f file"},
      {"-E rm -rf directory absent", "test -d directory"},
      {"-E rm absent", "true"},
      {"-E make_directory file", "true"},
      {"-E touch absent/file", "true"},
      {"-E sleep 0m", "true"},
      {"-E chdir directory sh -c \"kill -SEGV $$\"", "true"},
      {"-E env A=1 sh -c \"kill -SEGV $$\"", "true"},
      {"-E env sh -c \"grep -q text generated.cmake\"", "true"},
      {"-E env sh -c \"grep -q text .hidden\"", "true"}};
  std::string lists = R"(
function(make_directory_for index)
  foreach(name file script generated.cmake .hidden directory/member)
    file(WRITE ${PROJECT_BINARY_DIR}/${index}/${name} "text of ${name}")
  endforeach()
  file(CHMOD ${PROJECT_BINARY_DIR}/${index}/script PERMISSIONS OWNER_READ OWNER_EXECUTE)
endfunction()
file(WRITE ${PROJECT_BINARY_DIR}/only_in_script.cmake text)
file(WRITE ${PROJECT_BINARY_DIR}/check.sh "grep -q text only_in_script.cmake")
add_test(NAME script COMMAND sh check.sh)
add_test(NAME hidden COMMAND sh hidden.sh WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(script hidden PROPERTIES WILL_FAIL ON)
)";
  write("source/hidden.sh", "grep -q text .settings\n");
  write("source/.settings", "text\n");
  std::size_t index = 0;
  for (const auto& [arguments, effect] : commands) {
    for (const char* will_fail : {"OFF", "ON"}) {
      lists += fmt(R"(make_directory_for({0})
add_test(NAME tool{0} COMMAND ${{CMAKE_COMMAND}} {1} WORKING_DIRECTORY ${{PROJECT_BINARY_DIR}}/{0})
add_test(NAME effect{0} COMMAND sh -c "{2}" WORKING_DIRECTORY ${{PROJECT_BINARY_DIR}}/{0})
set_tests_properties(tool{0} PROPERTIES WILL_FAIL {3})
)",
                   index++, arguments, effect, will_fail);
    }
  }
  ASSERT_THAT(run_project("NONE", lists), Exits(1));
  const auto cases =
      runner::read_result(expand_glob(dir(), "source/.cukiln/results/test-*").at(0)).cases;
  ASSERT_EQ(cases.size(), 2 * index + 2);

  const fs::path tree = home() / "reference";
  ASSERT_THAT(run({CUKILN_CMAKE, "-GNinja", "-S", "source", "-B", tree}), Exits(0));
  run({fs::path(CUKILN_CMAKE).replace_filename("ctest"), "--test-dir", tree, "-j1"});
  const std::string failed = read_file(tree / "Testing/Temporary/LastTestsFailed.log");
  for (const runner::CaseResult& result : cases) {
    const std::string number =
        result.name.substr(std::min(result.name.find_first_of("0123456789"), result.name.size()));
    EXPECT_EQ(result.status == runner::CaseStatus::kFailed,
              failed.contains(fmt(":{}\n", result.name)))
        << result.name << " " << (number.empty() ? "" : commands[std::stoi(number) / 2].first);
  }
}

TEST_F(CTestParity, AnExpectedBuildFailureDoesNotPassForLackOfABuildTree) {
  const auto outcome = run_project("NONE", R"(
add_custom_target(builds_well)
add_test(NAME rejected COMMAND ${CMAKE_COMMAND} --build . --target builds_well)
set_tests_properties(rejected PROPERTIES WILL_FAIL ON)
)");
  EXPECT_THAT(outcome, ExitsSaying(1, "which a bundle does not contain"));
}

TEST_F(CTestParity, AProgramOutsideTheProjectIsNotReplacedByItsNamesake) {
  write_script("installed/solver", "#!/bin/sh\nexit 0\n");
  platform::prepend_path(env, "PATH", dir() / "installed");
  write("source/main.c", "#include <stdio.h>\nint main(void) { return puts(\"built\") > 0; }\n");
  const auto outcome = run_project("C", R"(
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_SOURCE_DIR}/../bin)
add_executable(solver main.c)
add_test(NAME solver COMMAND solver)
)");
  EXPECT_THAT(outcome, ExitsSaying(1, "1 failed"));
  EXPECT_THAT(read_file(expand_glob(dir(), "source/.cukiln/results/test-*").at(0)),
              HasSubstr("built\\n"));
}

}  // namespace
}  // namespace cukiln::testing
