// The cache as builds use it: wired into real tools, between checkouts, and with damaged stores.
#include "base/json.h"
#include "compile/journal.h"
#include "compile/twin.h"
#include "support/toolkits.h"

namespace cukiln::testing {
namespace {

const std::string kSource = kAnchor + R"(#include "api.h"
__global__ void k(float* p) { *p *= 2; }
void launch() { k<<<1, 1>>>(nullptr); }
)";

class Cache : public ::testing::Test, public Twin {
 protected:
  Cache() : Twin(nvcc()) { check_out("."); }

  void check_out(const fs::path& root, const std::string& source = kSource) const {
    write(root / "k.cu", source);
    write(root / "include/api.h", "int first();\n");
  }

  /// A compile as CMake spells it, with absolute paths, from a build folder.
  std::string compile_in(const fs::path& root, const std::string& flags = "") {
    folder = dir() / root / "build";
    fs::create_directories(folder);
    return compile(fmt("-c {0}/k.cu -I{0}/include -o k.o -MD -arch=sm_80 --no-compress {1}",
                       (dir() / root).string(), flags));
  }

  void move_to_a_new_machine() {
    EXPECT_EQ(cukiln({"cache", "flush"}).status, 0);
    fs::remove_all(home() / "cache");
  }

  /// Those that the last compile ran.
  [[nodiscard]] Strings steps() const {
    const auto events = compile::read_events(home() / "cache" / "journal");
    return std::ranges::to<Strings>(events.back().steps |
                                    std::views::transform(&compile::Span::name));
  }

  [[nodiscard]] Json stats() const { return Json::parse(cukiln({"cache", "stats", "--json"}).out); }
};

TEST_F(Cache, AllLevelsWorkThroughARemoteFromAnotherCheckout) {
  env["CUKILN_REMOTE"] = home() / "remote";
  for (const char* root : {"one", "second"})
    check_out(root, kSource + "namespace { int hidden = 1; }\n");
  EXPECT_EQ(compile_in("one"), "miss");

  move_to_a_new_machine();
  EXPECT_EQ(compile_in("second"), "hit") << reason();
  EXPECT_EQ(stats()["remote_hits"], 1);

  move_to_a_new_machine();
  edit("second/include/api.h", "int first", "\nint other();\nint first");
  EXPECT_EQ(compile_in("second"), "device reused");
  EXPECT_EQ(stats()["remote_hits"], 1);
}

TEST_F(Cache, AnObjectNeverHoldsAnotherCheckoutsPath) {
  for (const auto& [code, flags] :
       {std::pair("const char* where = __FILE__;", ""),
        std::pair("int length = sizeof __FILE__;", ""),
        std::pair("int length = __builtin_strlen(__builtin_FILE());", ""), std::pair("", "-g")}) {
    for (const char* root : {"one", "second"}) check_out(root, kSource + code + "\n");
    compile_in("one", flags);
    EXPECT_NE(compile_in("second", flags), "hit") << code;
    EXPECT_FALSE(read("second/build/k.o").contains("/one/")) << code;
  }
}

TEST_F(Cache, AnonymousKernelsOfLikeNamedFilesStayApart) {
  for (const std::string name : {"a", "b"}) {
    write(name + "/k.cu",
          "namespace { __global__ void k() {} }\nvoid " + name + "() { k<<<1, 1>>>(); }\n");
    write(name + "/only.cu",
          "namespace { __global__ void k() {} int used = (k<<<1, 1>>>(), 0); }\n");
    folder = dir() / name;
    for (const char* file : {"k.cu", "only.cu"}) cached(std::string("-arch=sm_80 -c ") + file);
  }
  const auto linked = run({"ld", "-r", "a/k.o", "b/k.o", "a/only.o", "b/only.o", "-o", "all.o"});
  EXPECT_EQ(linked.status, 0) << linked;
}

TEST_F(Cache, HostCodeAddedAboveAKernelLeavesItsDeviceCodeAlone) {
  // Folded constants and lambdas are named by their physical line.
  check_out(".", kAnchor + R"(// Room.
template <int N>
__global__ void k(float* p) {
  constexpr int twice = 2 * N;
  float local[twice];
  for (int i = 0; i < twice; ++i) local[i] = p[i];
  *p = [&] { return local[int(*p)]; }();
}
void launch() { k<4><<<1, 1>>>(nullptr); }
)");
  compile_in(".");
  edit("k.cu", "// Room.", "int added() {\n  return 1;\n}");
  EXPECT_EQ(compile_in("."), "device reused");
}

TEST_F(Cache, AnUnusedPrototypeNeedsNoRunOfCicc) {
  write("include/api.h", "int api_call();\n");
  compile_in(".");
  EXPECT_THAT(steps(), ::testing::Contains("cicc compute_80"));
  edit("include/api.h", "();", "(int count,\n  float* data);\nvoid api_new();");
  EXPECT_EQ(compile_in("."), "device reused");
  EXPECT_THAT(steps(),
              ::testing::ElementsAre("preprocess", "preprocess", "cudafe++", "host", "as"));

  // Each front end warns of the first, and refuses the second.
  edit("include/api.h", "void api_new", "const int api_new");
  compile_in(".", "-Xcompiler -Wextra");
  EXPECT_THAT(last.err, HasSubstr("meaningless"));
  edit("include/api.h", "float* data", "float* count");
  EXPECT_EQ(compile_in("."), "uncached");
}

TEST_F(Cache, HostCodeIsCompiledEarlyOnlyWhereThatChangesNothing) {
  using ::testing::Contains;
  const std::string archs =
      "-c k.cu -o k.o -Iinclude -gencode arch=compute_80,code=sm_80 "
      "-gencode arch=compute_90,code=sm_90 ";
  for (const auto& [flags, early] : {std::pair{"", true},
                                     {"-rdc=true", true},
                                     {"-g", false},
                                     {"-Xcompiler -Wlarger-than=999", false}}) {
    EXPECT_NE(compile(archs + flags), "uncached") << flags;
    EXPECT_THAT(steps(),
                ::testing::AllOf(Contains("host").Times(1), Contains("as").Times(early ? 1 : 0)))
        << flags;
  }
}

TEST_F(Cache, AnUnusableStoreOrRemoteStillBuilds) {
  env["CUKILN_REMOTE"] = "http://127.0.0.1:1/cache";
  EXPECT_EQ(compile_in("."), "miss");
  EXPECT_THAT(cukiln({"cache", "stats"}).out, HasSubstr("last failure"));
  env["CUKILN_HOME"] = dir() / "k.cu" / "not a folder";
  EXPECT_EQ(cukiln({nvcc(), "-c", "k.cu", "-Iinclude", "-o", "made.o"}).status, 0);
  EXPECT_TRUE(fs::exists(dir() / "made.o"));
}

TEST_F(Cache, AHeaderEditedDuringTheCompileIsNotTrusted) {
  // Edits the header just after the host pass has read it, and only once.
  write_script("wrapper/g++", R"(#!/bin/sh
g++ "$@" || exit
case "$*" in *cpp4.ii*) mkdir once 2>/dev/null && echo 'int late = 2;' >> include/api.h ;; esac
exit 0
)");
  const std::string arguments = "-c k.cu -Iinclude -ccbin wrapper/g++ -arch=sm_80";
  cached(arguments);
  EXPECT_THAT(reason(), HasSubstr("changed during the compile"));
  EXPECT_NE(cached(arguments), "hit");
  EXPECT_THAT(run({"nm", "k.o"}).out, HasSubstr("late"));
}

TEST_F(Cache, VerifyFindsAPlantedWrongResult) {
  // A compiler that depends on a file that no cache could know of.
  write_script("wrapper/g++", "#!/bin/sh\ncase \"$*\" in *cudafe1.cpp*) exec g++ $(cat " +
                                  (dir() / "flag").string() +
                                  ") \"$@\" ;; esac\nexec g++ \"$@\"\n");
  write("flag", "-O0");
  cached("-c k.cu -Iinclude -ccbin wrapper/g++ -arch=sm_80");
  EXPECT_THAT(cukiln({"cache", "verify"}).out, HasSubstr("1 result compared, 0 wrong"));
  write("flag", "-O2");
  const auto outcome = cukiln({"cache", "verify"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("k.cu: the output differs"));
}

TEST_F(Cache, ExplainNamesFlagsWithoutTheirValues) {
  compile_in(".");
  compile_in(".", "-DTOKEN=hunter2");
  const std::string text = cukiln({"cache", "explain", "k.cu"}).out;
  EXPECT_THAT(text, HasSubstr("flags changed: -DTOKEN"));
  EXPECT_THAT(text, Not(HasSubstr("hunter2")));
}

TEST_F(Cache, WorksAsACMakeLauncher) {
  write("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.24)
project(p CUDA CXX)
add_library(p k.cu host.cpp)
target_include_directories(p PRIVATE include)
)");
  write("host.cpp", "#include \"api.h\"\nint first() { return 1; }\n");
  const std::string ninja = fs::path(CUKILN_CMAKE).replace_filename("ninja");
  for (const auto& [generator, program] :
       {std::pair("Ninja", ninja), std::pair("Unix Makefiles", std::string("make"))}) {
    SCOPED_TRACE(generator);
    fs::remove_all(dir() / "out");
    ASSERT_EQ(run({CUKILN_CMAKE, "-B", "out", "-G", generator, "-DCMAKE_MAKE_PROGRAM=" + program,
                   "-DCMAKE_CUDA_ARCHITECTURES=80", "-DCMAKE_CUDA_COMPILER=" + nvcc().string(),
                   "-DCMAKE_CUDA_COMPILER_LAUNCHER=" + executable().string(),
                   "-DCMAKE_CXX_COMPILER_LAUNCHER=" + executable().string()})
                  .status,
              0);
    const Strings build{CUKILN_CMAKE, "--build", "out", "-j2"};
    ASSERT_EQ(run(build).status, 0);
    cukiln({"cache", "stats", "--zero"});
    run({CUKILN_CMAKE, "--build", "out", "--target", "clean"});
    run(build);
    EXPECT_EQ(stats()["hits"], 2) << cukiln({"cache", "explain"});
    // The dependency files that the hits wrote must make the tool rebuild both.
    edit("include/api.h", "int first", "int more();\nint first");
    run(build);
    EXPECT_EQ(stats()["device_reused"], 1);
    EXPECT_EQ(stats()["misses"], 1);
  }
}

TEST_F(Cache, WorksAsALinkNamedNvcc) {
  fs::create_directory(dir() / "links");
  fs::create_symlink(executable(), dir() / "links/nvcc");
  fs::create_symlink(executable(), dir() / "links/gcc");
  platform::prepend_path(env, "PATH", nvcc().parent_path());
  platform::prepend_path(env, "PATH", dir() / "links");
  EXPECT_THAT(run({"nvcc", "--version"}).out, HasSubstr("release " + kCuda));
  // The second is how PyTorch's extension builder spells it, with PYTORCH_NVCC="cukiln nvcc".
  for (const std::string& start : {std::string("nvcc"), executable().string() + " nvcc"}) {
    const auto outcome = run(platform::shell_command(
        start +
        R"( --generate-dependencies-with-compile --dependency-output k.o.d -Iinclude -c -c k.cu -o k.o)"
        R"( --compiler-options ''"'"'-fPIC'"'"'' '-DPYBIND11_STDLIB="_libstdcpp"' -gencode=arch=compute_80,code=sm_80)"));
    EXPECT_EQ(outcome.status, 0) << outcome;
  }
  const Json counts = stats();
  EXPECT_EQ(counts["misses"], 1) << cukiln({"cache", "explain"});
  EXPECT_EQ(counts["hits"], 1);
  EXPECT_EQ(counts["uncached"], 0);
}

TEST_F(Cache, PathsWithSpacesAndAccentsWork) {
  check_out("my café");
  folder = dir() / "my café";
  const std::string arguments = fmt(
      "-c '{0}/k.cu' '-I{0}/include' -o 'k out.o' -MD -arch=sm_80 --no-compress", folder.string());
  EXPECT_EQ(compile(arguments), "miss");
  EXPECT_EQ(compile(arguments), "hit");
}

class HostCache : public ::testing::TestWithParam<std::string> {};

TEST_P(HostCache, HitsOnlyWhenNothingChanged) {
  Twin twin(GetParam());
  twin.write("a.cpp", "#include <vector>\n#include NAME\nint f(int unused) { return VALUE; }\n");
  twin.write("late/value.h", "#define VALUE 1\n");
  const std::string arguments =
      "-c a.cpp -O2 -Wextra -Iearly -Ilate '-DNAME=<value.h>' -MMD -MP -o out.o";
  EXPECT_EQ(twin.compile(arguments), "miss") << twin.reason();
  EXPECT_EQ(twin.compile(arguments), "hit") << twin.reason();
  twin.edit("late/value.h", "1", "2");
  EXPECT_EQ(twin.compile(arguments), "miss");
  twin.write("early/value.h", "#define VALUE 3\n");
  EXPECT_EQ(twin.compile(arguments), "miss");
  EXPECT_EQ(twin.compile(arguments + " -g"), "miss");
  EXPECT_EQ(twin.compile(arguments + " --coverage"), "uncached");
  twin.write("early/value.h.gch", "");
  twin.write("a.cpp", "#include \"value.h\"\n");
  EXPECT_EQ(twin.compile(arguments), "uncached");
}

INSTANTIATE_TEST_SUITE_P(, HostCache, ::testing::Values("g++", "clang++"),
                         [](const auto& info) { return replace_all(info.param, "+", "x"); });

}  // namespace
}  // namespace cukiln::testing
