// What packing finds in a build's outputs.
#include "project/posix/git_project.h"

namespace cukiln::testing {
namespace {

struct ArchCase {
  const char* name;
  const char* script;
  int status;
  const char* message;
};

class Architectures : public ::testing::TestWithParam<ArchCase> {};

TEST_P(Architectures, AreComparedWithArchs) {
  GitProject project;
  share_toolkits(project, {"12.8"});
  fit_host_compiler(project.env);
  project.write("kernel.cu", "__global__ void fill(int* p) { *p = 1; }\n");
  project.write("cukiln.toml", fmt("matrix.archs = '90'\n[build.k]\nkind = 'command'\nrun = "
                                   "'{}'\noutputs = {{ k = 'kernel' }}\n",
                                   GetParam().script));
  EXPECT_THAT(project.cukiln({"build"}), ExitsSaying(GetParam().status, GetParam().message));
}

INSTANTIATE_TEST_SUITE_P(
    Outputs, Architectures,
    ::testing::Values(
        ArchCase{"Missing", "nvcc -arch=sm_75 -fatbin kernel.cu -o kernel", 1,
                 "no GPU code for sm_90"},
        ArchCase{
            "Extra",
            "nvcc $CUKILN_GENCODE -gencode arch=compute_75,code=sm_75 -fatbin kernel.cu -o kernel",
            0, "also have GPU code for sm_75"},
        ArchCase{"PtxText", "nvcc -arch=sm_90a -ptx kernel.cu -o kernel", 0, "Passed"},
        ArchCase{"None", "cp /bin/true kernel", 1, "its outputs have no GPU code"}),
    [](const auto& test) { return test.param.name; });

struct PathCase {
  const char* name;
  const char* body;
  const char* reported;  ///< Null if nothing is.
};

class CompiledInPath : public ::testing::TestWithParam<PathCase> {};

TEST_P(CompiledInPath, IsReportedUnlessItIsASourceLocation) {
  const GitProject project;
  project.write("main.c",
                fmt("#include <stdio.h>\nint main(void) {{ {}; return 0; }}\n", GetParam().body));
  project.write("cukiln.toml", R"([build.app]
kind = "command"
cuda = false
run = 'cc -g -DDATA=\"$PWD/data\" $PWD/main.c -o app'
outputs = { app = "app" }
[test.app]
build = "app"
gpu = false
run = "{app}")");
  const platform::Outcome outcome = project.cukiln({"build"});
  ASSERT_THAT(outcome, Exits(0));
  if (GetParam().reported == nullptr) {
    EXPECT_THAT(outcome.err, Not(HasSubstr("compiled in")));
  } else {
    EXPECT_THAT(outcome.err, HasSubstr(fmt("compiled in ({})", GetParam().reported)));
  }
}

INSTANTIATE_TEST_SUITE_P(
    Programs, CompiledInPath,
    ::testing::Values(PathCase{"Definition", "puts(DATA)", "data"},
                      PathCase{"FileMacro", "puts(__FILE__)", "__FILE__ in main.c"},
                      PathCase{"SourceLocation", R"(printf("%s:%d", __FILE__, __LINE__))",
                               nullptr}),
    [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace cukiln::testing
