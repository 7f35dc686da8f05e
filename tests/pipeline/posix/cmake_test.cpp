#include "base/archive.h"
#include "base/error.h"
#include "build/ctest.h"
#include "bundle/open.h"
#include "pipeline/project.h"

namespace cukiln::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;

Strings archs_in(const fs::path& archive) {
  std::set<std::string> archs;
  for (const auto& [name, binary] : bundle::read_manifest(archive).binaries) {
    for (const bundle::Image& image : binary.images) archs.insert(image.arch);
  }
  return {archs.begin(), archs.end()};
}

TEST(CMake, TestsRunWithTheCheckoutGone) {
  Sandbox box;
  offer_cmake(box);
  box.write("cukiln.toml", R"(
[build.app]
kind = "cmake"
cuda = false
dir = "my app"
args = "-Werror=dev"
[test.all]
build = "app"
gpu = false
)");
  box.write("my app/CMakeLists.txt", R"cmake(
cmake_minimum_required(VERSION 3.22)
project(app C)
set(here ${PROJECT_SOURCE_DIR})
add_library(answer SHARED answer.c)
set_target_properties(answer PROPERTIES VERSION 1.2 SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY lib)
add_executable(reader reader.c)
add_executable(old_style reader.c)
add_executable(unused reader.c)
set_target_properties(unused PROPERTIES RUNTIME_OUTPUT_DIRECTORY tools)
set_target_properties(old_style PROPERTIES BUILD_RPATH_USE_ORIGIN OFF
                      LINK_OPTIONS -Wl,--disable-new-dtags)
foreach(program reader old_style unused)
  target_link_libraries(${program} answer)
endforeach()
configure_file(data/a.txt copied.txt)
enable_testing()
add_test(NAME argument COMMAND reader ${here}/data/a.txt)
add_test(NAME above COMMAND reader ${here}/../shared.txt)
add_test(NAME in_build_tree COMMAND old_style copied.txt)
add_test(NAME in_source_tree COMMAND reader WORKING_DIRECTORY ${here}/fixtures)
add_test(NAME variable COMMAND reader)
set_tests_properties(variable PROPERTIES ENVIRONMENT "INPUT=${here}/data/b.txt")
add_test(NAME wrapped COMMAND ${CMAKE_COMMAND} -E env INPUT=${here}/data/b.txt $<TARGET_FILE:reader>)
add_test(NAME script COMMAND /bin/sh -c "'$<TARGET_FILE:reader>' '${here}/data/c.txt'"
         WORKING_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_test(NAME must_fail COMMAND reader missing.txt)
set_tests_properties(must_fail PROPERTIES WILL_FAIL ON)
add_test(NAME must_crash COMMAND ${CMAKE_COMMAND} -E env /bin/sh -c "kill -TERM $$")
set_tests_properties(must_crash PROPERTIES WILL_FAIL ON WORKING_DIRECTORY lib)
configure_file(data/a.txt data.d/water.pdb)
add_test(NAME relative_folder COMMAND reader water.pdb WORKING_DIRECTORY data.d)
add_test(NAME prepare COMMAND ${CMAKE_COMMAND} -E touch prepared.txt)
add_test(NAME prepared COMMAND reader prepared.txt)
set_tests_properties(prepare prepared PROPERTIES WORKING_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set_tests_properties(prepare PROPERTIES FIXTURES_SETUP file)
set_tests_properties(prepared PROPERTIES FIXTURES_REQUIRED file PASS_REGULAR_EXPRESSION "42")
)cmake");
  box.write("my app/answer.c", "int answer(void) { return 42; }");
  box.write("my app/reader.c", R"(#include <stdio.h>
#include <stdlib.h>
int answer(void);
int main(int count, char** words) {
  const char* file = count > 1 ? words[1] : getenv("INPUT");
  printf("%d\n", answer());
  return !fopen(file ? file : "default.txt", "r");
})");
  for (const std::string file : {"data/a.txt", "data/b.txt", "data/c.txt", "data/unused.txt",
                                 "../shared.txt", "fixtures/default.txt", "fixtures/.env"}) {
    box.write(fs::path("my app/" + file).lexically_normal(), "data");
  }
  ASSERT_THAT(box.cukiln({"build"}), Exits(0));
  const fs::path archive = bundles_of(box).at(0);
  const std::string bytes = read_file(archive);
  const auto written = fs::last_write_time(archive);
  EXPECT_THAT(box.cukiln({"build"}), ExitsSaying(0, "saw no compile"));
  EXPECT_EQ(fs::last_write_time(archive), written);
  fs::remove_all(box.dir() / ".cukiln");
  EXPECT_THAT(box.cukiln({"build"}), ExitsSaying(0, "4 of 4 compiles cached"));
  EXPECT_TRUE(read_file(archive) == bytes);
  visit_archive(archive, [](const Member& member) {
    EXPECT_THAT(member.name,
                Not(::testing::ContainsRegex(R"(unused|\.env|\.o$|\.c$|CMake|ninja)")));
    return true;
  });

  const Sandbox other;
  ship_bundle(box, other);
  EXPECT_THAT(other.cukiln({"test", "bundle.tar.zst"}), ExitsSaying(0, "12 passed"));
}

TEST(CMake, AKeptTreeGivesWhatANewOneWould) {
  Sandbox box;
  offer_cmake(box);
  const std::string folder = "it's a, é/";
  box.write(folder + "cukiln.toml", R"(
[build.app]
kind = "cmake"
cuda = false
args = "--preset=ci"
outputs = { app = "app" }
[test.app]
build = "app"
gpu = false
run = "{app}"
)");
  box.write(folder + "CMakePresets.json", R"({"version": 4, "include": ["more.json"]})");
  box.write(folder + "more.json", R"({"version": 4, "configurePresets": [
{"name": "ci", "generator": "Ninja", "cacheVariables": {"B": "0"}}]})");
  box.write(folder + "CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.22)\nset(CMAKE_C_COMPILER_FORCED ON)\n"
            "project(app C)\nadd_subdirectory(app)\n");
  box.write(folder + "app/CMakeLists.txt", R"(set(A 0 CACHE STRING "")
add_executable(app app.c)
target_compile_definitions(app PRIVATE STATUS=${A}+${B})
)");
  box.write(folder + "app/app.c", "int main(void) { return STATUS; }");
  const Strings run = {"-C", folder, "run"};
  ASSERT_THAT(box.cukiln(run), Exits(0)) << "the output is the program, and neither folder";
  edit(box, folder + "app/CMakeLists.txt", "A 0", "A 3");
  EXPECT_THAT(box.cukiln(run), ExitsSaying(1, "exited with 3"));
  edit(box, folder + "more.json", R"("0")", R"("-3")");
  EXPECT_THAT(box.cukiln(run), Exits(0));
  edit(box, folder + "app/CMakeLists.txt", "app app.c", "app EXCLUDE_FROM_ALL app.c");
  edit(box, folder + "cukiln.toml", R"("app" })", R"("app/app" })");
  EXPECT_THAT(box.cukiln(run), ExitsSaying(1, "was not made"));
}

TEST(CMake, CellsThatLinkIntoTheSourcesKeepTheirOwnPrograms) {
  Sandbox box;
  offer_cmake(box);
  box.write("cukiln.toml", R"(
[build.app]
kind = "cmake"
cuda = false
axes = { number = ["1", "2"] }
args = "-DNUMBER={number}"
outputs = { app = "bin/app" }
[test.app]
build = "app"
gpu = false
run = "{app}; test $? = {number}"
)");
  box.write("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.22)
set(CMAKE_C_COMPILER_FORCED ON)
project(app C)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_SOURCE_DIR}/bin)
add_compile_definitions(NUMBER=${NUMBER})
add_executable(app app.c)
)");
  box.write("app.c", "int main(void) { return NUMBER; }");
  ASSERT_THAT(box.cukiln({"build"}), Exits(0));
  EXPECT_THAT(box.cukiln({"run"}), Exits(0));
}

TEST(CMake, AFolderThatATestNamesIsBundledWholeAndASecretIsNot) {
  Sandbox box;
  offer_cmake(box);
  box.env["AWS_SECRET_ACCESS_KEY"] = "hunter2-\"hunter2";
  box.write("cukiln.toml",
            "[build.b]\nkind = 'cmake'\ncuda = false\n[test.t]\nbuild = 'b'\ngpu = false\n");
  box.write("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.22)
project(p NONE)
enable_testing()
add_test(NAME t COMMAND sh -c "test -s $0/large" ${PROJECT_SOURCE_DIR}/cases $ENV{AWS_SECRET_ACCESS_KEY})
)");
  const platform::Outcome refused = box.cukiln({"build"});
  EXPECT_THAT(refused, ExitsSaying(1, "hold the secret AWS_SECRET_ACCESS_KEY"));
  EXPECT_THAT(refused.err, Not(HasSubstr("hunter2")));
  edit(box, "CMakeLists.txt", "$ENV{AWS_SECRET_ACCESS_KEY}", "");
  box.write("cases/large", "");
  fs::resize_file(box.dir() / "cases/large", 65 << 20);
  EXPECT_THAT(box.cukiln({"run"}), ExitsSaying(0, "1 passed"));
}

TEST(CMake, AListingOfAnotherShapeIsRefusedInPlainWords) {
  for (const char* text : {"{}", "[]", R"({"tests": null})", R"({"tests": [{"name": 1}]})"}) {
    EXPECT_THAT([&] { build::parse_ctest_listing(text, "/tree"); },
                ::testing::ThrowsMessage<Error>(HasSubstr("not in the format json-v1")))
        << text;
  }
  EXPECT_EQ(
      build::parse_ctest_listing("{noise}\n{\n  \"tests\": [{\"name\": \"a\"}]\n}", "/").size(),
      1U);
}

TEST(CMake, TheExampleBuildsAndItsHostTestsRunElsewhere) {
  Sandbox box;
  share_toolkits(box);
  box.env["CUDA_VISIBLE_DEVICES"] = "";
  copy_example("saxpy", box);
  edit(box, "cukiln.toml", R"(["12.0", "12.8", "13.2"])", kCuda);
  ASSERT_THAT(box.cukiln({"run", "--here"}), ExitsSaying(0, "3 passed"));
  EXPECT_THAT(box.cukiln({"gate"}), ExitsSaying(3, "GPU"));
  EXPECT_THAT(archs_in(bundles_of(box).at(0)), ElementsAre("sm_80", "sm_90"));
  EXPECT_TRUE(bundle::read_manifest(bundles_of(box).at(0)).files.contains("lib/libcudart.so.12"));

  Sandbox other;
  other.env["CUDA_VISIBLE_DEVICES"] = "";
  ship_bundle(box, other);
  EXPECT_THAT(other.cukiln({"test", "bundle.tar.zst", "--here"}), ExitsSaying(0, "3 passed"));
}

TEST(CMake, ArchsWinAndTestsAreListedWithNoDriver) {
  Sandbox box;
  share_toolkits(box);
  offer_cmake(box);
  box.write("cukiln.toml", "[build.app]\nkind = 'cmake'\narchs = ['70', '90']\n");
  box.write("CMakeLists.txt", R"(
cmake_minimum_required(VERSION 3.22)
project(app CUDA)
set(CMAKE_CUDA_ARCHITECTURES 75 80 86)
find_package(CUDAToolkit REQUIRED)
add_executable(app app.cu)
target_link_libraries(app CUDA::cuda_driver)
enable_testing()
include(GoogleTest)
gtest_discover_tests(app TEST_PREFIX early.)
gtest_discover_tests(app TEST_PREFIX late. DISCOVERY_MODE PRE_TEST)
)");
  box.write("app.cu", R"(#include <cuda.h>
#include <cstdio>
__global__ void kernel() {}
int main(int count, char**) { return count > 1 ? std::puts("Suite.\n  Case") < 0 : cuInit(0); })");
  EXPECT_THAT(box.cukiln({"build"}), ExitsSaying(1, "no GPU code for sm_70"));
  edit(box, "cukiln.toml", "'70', ", "");
  ASSERT_THAT(box.cukiln({"build"}), ExitsSaying(0, "took the place of"));
  const bundle::Manifest manifest = bundle::read_manifest(bundles_of(box).at(0));
  EXPECT_EQ(manifest.tests.size(), 2U);
  EXPECT_TRUE(manifest.library_dirs.empty()) << "neither the driver nor its stub is bundled";
  EXPECT_THAT(archs_in(bundles_of(box).at(0)), ElementsAre("sm_90"));
}

TEST(CMake, DiscoverTestsGivesItsCasesOrFailsTheBuild) {
  Sandbox box;
  share_toolkits(box);
  offer_cmake(box);
  box.write("cukiln.toml", "[build.app]\nkind = 'cmake'\n[test.t]\nbuild = 'app'\ngpu = false\n");
  box.write("CMakeLists.txt", R"cmake(
cmake_minimum_required(VERSION 4.4)
project(app NONE)
enable_testing()
add_test(NAME plain COMMAND true)
discover_tests(COMMAND sh ${PROJECT_SOURCE_DIR}/cases.sh DISCOVERY_ARGS list
  DISCOVERY_MATCH "^case (.*)$" TEST_NAME [[found.\1]] TEST_ARGS [[\1]])
)cmake");
  box.write("cases.sh", "case $1 in list) echo case good; echo case bad ;; bad) exit 1 ;; esac\n");
  EXPECT_THAT(box.cukiln({"run"}), AllOf(ExitsSaying(1, "found.bad"), ExitsSaying(1, "2 passed")));

  box.write("cases.sh", "echo case good; test $1 = good\n");
  EXPECT_THAT(box.cukiln({"build"}), ExitsSaying(1, "listing the tests"));
}

TEST(CMake, AProgramForAnotherGpuIsRefusedOnlyIfItsTestIsChosen) {
  Sandbox box;
  share_toolkits(box);
  offer_cmake(box);
  box.write("CMakeLists.txt", R"(
cmake_minimum_required(VERSION 3.22)
project(app CUDA)
enable_testing()
foreach(arch 80 90)
  add_executable(only_${arch} app.cu)
  target_compile_options(only_${arch} PRIVATE -gencode=arch=compute_${arch},code=sm_${arch})
  set_target_properties(only_${arch} PROPERTIES CUDA_ARCHITECTURES OFF)
  add_test(NAME sm_${arch} COMMAND only_${arch})
  set_tests_properties(sm_${arch} PROPERTIES LABELS for_${arch})
endforeach()
add_test(NAME starts_it COMMAND only_90 $<TARGET_FILE:only_80>)
)");
  box.write("app.cu", "__global__ void kernel() {}\nint main() {}\n");
  for (const auto& [choice, status] : {std::pair{"", 1},
                                       {"filter = 'sm_90'", 0},
                                       {"labels = 'for_90'", 0},
                                       {"filter = 'sm_80'", 1},
                                       {"filter = 'starts_it'", 1}}) {
    box.write("cukiln.toml", fmt("[build.app]\nkind = 'cmake'\n[runner.h100]\ngpu = 90\n"
                                 "[test.t]\nbuild = 'app'\n{}\n",
                                 choice));
    EXPECT_THAT(box.cukiln({"build"}), ExitsSaying(status, status == 0 ? "" : "cannot run only_80"))
        << choice;
  }
}

TEST(Command, SaysWhenNvccBypassedTheCacheAndBundlesEachTestsRuntime) {
  Sandbox box;
  share_toolkits(box, {kCuda, "12.0", "13.2"});
  box.write("app.cu", R"(#include <cstdio>
__global__ void kernel() {}
int main() { int version; cudaRuntimeGetVersion(&version); std::printf("12.%d", version % 1000 / 10); })");
  box.write("cukiln.toml", R"toml(
[build.app]
kind = "command"
cuda = "12.0"
run = "{cuda_root}/bin/nvcc -cudart shared app.cu -o app"
outputs = { app = "app" }
[test.version]
build = "app"
cuda = ["12.0", "12.8"]
gpu = false
run = "test $({app}) = {cuda}"
)toml");
  EXPECT_THAT(box.cukiln({"run"}), ExitsSaying(0, "the cache saw no call"));
  edit(box, "cukiln.toml", "12.8", "13.2");
  EXPECT_THAT(box.cukiln({"build"}), ExitsSaying(1, "cannot run on CUDA 13.2"));
}

}  // namespace
}  // namespace cukiln::testing
