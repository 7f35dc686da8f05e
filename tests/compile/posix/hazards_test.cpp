// Each way that an nvcc cache is known to go wrong: prime the cache, change one thing, and compare
// with plain nvcc, on the oldest, a middle and the newest toolkit.
#include <thread>

#include "compile/twin.h"
#include "support/toolkits.h"

namespace cukiln::testing {
namespace {

const std::string kKernel = "__global__ void k(float* p) { *p = *p * VALUE + p[1] / p[2]; }\n";
const std::string kCompile = "-c k.cu -o k.o -arch=sm_80 --no-compress ";
const std::string kTwoArchs =
    "-c k.cu -o k.o --no-compress -gencode arch=compute_80,code=sm_80 -gencode "
    "arch=compute_90,code=sm_90 ";

class Hazard : public ::testing::TestWithParam<std::string>, public Twin {
 protected:
  Hazard() : Twin(nvcc(GetParam())) {
    // A second dialect, whose library headers compile in two thirds of the time.
    if (GetParam() != "13.2") env["NVCC_APPEND_FLAGS"] = "-std=c++14";
  }

  void source(const std::string& text) const { write("k.cu", kAnchor + text); }
  void plain_source() const { source("#ifndef VALUE\n#define VALUE 2\n#endif\n" + kKernel); }

  /// Leaves a result that a careless cache would serve.
  void prime(const std::string& arguments) {
    ASSERT_NE(cached(arguments), "uncached") << reason();
    ASSERT_EQ(cached(arguments), "hit") << reason();
  }
};

TEST_P(Hazard, HeadersOfEveryPass) {
  source(R"(#ifndef __CUDA_ARCH__
#include "host.h"
#define VALUE 1
#elif __CUDA_ARCH__ == 900
#include "one_arch.h"
#else
#include "device.h"
#endif
)" + kKernel);
  write("host.h", "int host() { return 1; }\n");
  write("one_arch.h", "#define VALUE 3\n");
  write("device.h", "#define VALUE 3\n");
  prime(kTwoArchs);
  edit("device.h", "3", "4");
  EXPECT_EQ(compile(kTwoArchs), "miss");
  EXPECT_THAT(reason(), HasSubstr("device.h changed"));
  edit("one_arch.h", "3", "5");
  EXPECT_EQ(compile(kTwoArchs), "miss");
  edit("host.h", "1", "6");
  EXPECT_EQ(compile(kTwoArchs), "device reused");
}

TEST_P(Hazard, HeadersThatWereAbsent) {
  source("#include <value.h>\n#if __has_include(\"extra.h\")\nint extra;\n#endif\n" + kKernel);
  write("late/value.h", "#define VALUE 2\n");
  const std::string arguments = kCompile + "-Iearly -Ilate";
  prime(arguments);
  write("early/value.h", "#define VALUE 3\n");
  EXPECT_EQ(compile(arguments), "miss");
  EXPECT_THAT(reason(), HasSubstr("early appeared"));
  write("late/extra.h", "");
  EXPECT_NE(compile(arguments), "hit");
}

TEST_P(Hazard, AFolderThatIsReachedByTwoPaths) {
  source(fmt("#include \"{0}/one/a.h\"\n#include \"{0}/the link/b.h\"\n", dir().string()) +
         kKernel);
  write("one/a.h", "");
  write("one/b.h", "#define VALUE 2\n");
  write("two/b.h", "#define VALUE 3\n");
  fs::create_directory_symlink("one", dir() / "the link");
  prime(kCompile);
  edit("one/b.h", "2", "4");
  EXPECT_EQ(compile(kCompile), "miss");
  fs::remove(dir() / "the link");
  fs::create_directory_symlink("two", dir() / "the link");
  EXPECT_EQ(compile(kCompile), "miss");
  EXPECT_THAT(reason(), HasSubstr("the link is no longer"));
}

TEST_P(Hazard, KernelAttributes) {
  const std::string arguments = "-c k.cu -o k.o -arch=sm_90 --no-compress";
  // Padded, so that no column moves.
  source(
      "struct P { int a[9]; };\n__global__ void /*                      */ k(/*             */ "
      "const P p, int* out) { *out = p.a[*out]; }\n");
  prime(arguments);
  const std::string original = read("k.cu");
  for (const auto& [from, to] :
       {std::pair("/*                      */", "__cluster_dims__(2, 1, 1) "),
        std::pair("/*                      */", "__launch_bounds__(64)     "),
        std::pair("/*             */", "__grid_constant__")}) {
    write("k.cu", replace_all(original, from, to));
    EXPECT_EQ(compile(arguments), "miss") << to;
  }
}

TEST_P(Hazard, DateAndTime) {
  source(
      "__device__ const char stamp[] = __DATE__ \" \" __TIME__;\n__global__ void k(char* p) { *p = "
      "stamp[*p]; }\n");
  env["SOURCE_DATE_EPOCH"] = "1000000000";
  cached(kCompile);
  env["SOURCE_DATE_EPOCH"] = "1500000000";
  EXPECT_EQ(compile(kCompile), "miss");

  env.erase("SOURCE_DATE_EPOCH");
  cached(kCompile);
  const std::string first = read("k.o");
  std::this_thread::sleep_for(std::chrono::seconds(1));
  EXPECT_EQ(cached(kCompile), "miss");
  EXPECT_FALSE(read("k.o") == first);
}

TEST_P(Hazard, Flags) {
  source("#if !defined(VALUE) || !defined(__CUDA_ARCH__)\n#undef VALUE\n#define VALUE 2\n#endif\n" +
         kKernel);
  prime(kCompile);
  for (const char* flags :
       {"-DVALUE=3", "--use_fast_math", "-fmad=false", "-prec-div=false", "-Xcicc -O1",
        "-Xptxas -O1", "-maxrregcount=24", "-Xcompiler -fPIC,-DVALUE=4,-Wall",
        "-Xcompiler=-fPIC,-DVALUE=5,-Wall", "-code=compute_80"}) {
    const std::string arch =
        flags[1] == 'c' ? replace_all(kCompile, "sm_80", "compute_80") : kCompile;
    EXPECT_THAT(compile(arch + flags), ::testing::AnyOf("miss", "device reused"))
        << flags << ": " << reason();
  }
}

TEST_P(Hazard, ArchitectureList) {
  source(
      "__global__ void k(int* p) { constexpr int all[] = {__CUDA_ARCH_LIST__}; *p = sizeof all; "
      "}\n");
  prime(kCompile);
  EXPECT_EQ(compile(kTwoArchs), "miss");
  EXPECT_EQ(compile(kTwoArchs + "--threads 2"), "hit");
  EXPECT_EQ(cached(kTwoArchs + "-t2 -O1"), "device reused");
}

TEST_P(Hazard, PtxThatPtxasOnlyChecks) {
  plain_source();
  for (const char* flags : {"-c k.cu -arch=compute_90 --no-compress", "-ptx k.cu -arch=sm_90"}) {
    EXPECT_NE(compile(flags), "uncached") << reason();
    EXPECT_EQ(cached(flags), "hit");
  }
  source("__global__ void k() { asm(\"no.such.instruction;\"); }\n");
  compile("-ptx k.cu -arch=sm_90");
}

TEST_P(Hazard, OptionsFromFilesAndVariables) {
  plain_source();
  write("outer.txt", "-optf inner.txt\n");
  write("inner.txt", "-DVALUE=3\n");
  prime(kCompile + "--options-file outer.txt");
  write("inner.txt", "-DVALUE=4\n");
  EXPECT_EQ(compile(kCompile + "--options-file outer.txt"), "miss");

  prime(kCompile);
  env["NVCC_PREPEND_FLAGS"] = "-DVALUE=5";
  EXPECT_EQ(compile(kCompile), "miss");
  EXPECT_THAT(reason(), HasSubstr("NVCC_PREPEND_FLAGS"));
}

TEST_P(Hazard, HostCompiler) {
  plain_source();
  prime(kCompile);
  write_script("wrapper/g++", "#!/bin/sh\nexec g++ -DVALUE=3 $MORE \"$@\"\n");
  env["NVCC_CCBIN"] = dir() / "wrapper/g++";
  compile(kCompile);
  env.erase("NVCC_CCBIN");

  const std::string arguments = kCompile + "-ccbin wrapper/g++";
  prime(arguments);
  edit("wrapper/g++", "=3", "=4");
  EXPECT_EQ(compile(arguments), "miss");
  env["MORE"] = "-O2";
  EXPECT_EQ(compile(arguments), "device reused");
}

TEST_P(Hazard, HostOptionsThatAreNotCachedStillReuseDeviceCode) {
  const std::string flags = "-c k.cu -arch=sm_80 --no-compress -MD -Xcompiler -fno-profile-arcs";
  write("api.h", "struct Host { int a; };\n");
  write("k.cu",
        kAnchor + "#include \"api.h\"\n__global__ void k(int* p) { int unused; *p = 1; }\n");
  EXPECT_EQ(compile(flags), "miss") << reason();
  EXPECT_EQ(compile(flags), "device reused") << reason();
  edit("api.h", "int a;", "int a;\nint b;");
  EXPECT_EQ(compile(flags), "device reused") << reason();
  edit("k.cu", "= 1", "= 2");
  EXPECT_EQ(compile(flags), "miss");
  edit("k.cu", "= 2", "= ");
  EXPECT_EQ(compile(flags), "uncached");
}

TEST_P(Hazard, RelocatableCode) {
  source("#define VALUE 2\nstatic " + kKernel + "void launch() { k<<<1, 1>>>(nullptr); }\n");
  prime(kCompile);
  EXPECT_EQ(compile(replace_all(kCompile, "-c ", "-dc ")), "miss");
  EXPECT_EQ(cached(replace_all(kCompile, "-c ", "-dc ")), "hit");
}

TEST_P(Hazard, OneSourceLinksTwice) {
  write("k.cu",
        "static __global__ void k(int* p) { *p = 1; }\nstatic int used = (k<<<1, 1>>>(nullptr), "
        "0);\n");
  cached("-dc k.cu -o a.o -arch=sm_80");
  cached("-dc k.cu -o b.o -arch=sm_80");
  EXPECT_EQ(run({nvcc(GetParam()), "-dlink", "a.o", "b.o", "-o", "linked.o", "-arch=sm_80"}).status,
            0);
}

TEST_P(Hazard, DeviceLto) {
  plain_source();
  const std::string arguments = "-dc -dlto k.cu -o k.o -arch=sm_80";
  prime(arguments);
  // LTO IR is opaque, so the module id in it cannot be masked.
  EXPECT_THAT(cukiln({"cache", "verify"}).out, HasSubstr("1 result compared, 0 wrong"));
  EXPECT_EQ(
      run({nvcc(GetParam()), "-dlink", "-dlto", "k.o", "-o", "linked.o", "-arch=sm_80"}).status, 0);
}

TEST_P(Hazard, DeviceDebugFollowsMovedLines) {
  plain_source();
  prime(kCompile + "-G -g");
  edit("k.cu", "#ifndef", "\n#ifndef");
  EXPECT_EQ(compile(kCompile + "-G -g"), "miss");
  EXPECT_THAT(cukiln({"cache", "verify"}).out, HasSubstr("1 result compared, 0 wrong"));
}

TEST_P(Hazard, LineInformationHasTheSourcesTimes) {
  plain_source();
  const std::string newest = GetParam() == "12.0" ? "sm_90" : "sm_120";
  for (const std::string flag : {"-lineinfo", "-G"}) {
    const std::string arguments = replace_all(kCompile, "sm_80", newest) + flag;
    cached(arguments);
    fs::last_write_time(dir() / "k.cu",
                        fs::last_write_time(dir() / "k.cu") - std::chrono::hours(1));
    EXPECT_EQ(compile(arguments), "device reused") << flag;
    EXPECT_THAT(reason(), HasSubstr("has a new time"));
  }
}

TEST_P(Hazard, LanguageOverrulesSuffix) {
  write("k.cpp", kAnchor + "#ifdef __CUDACC__\n#define VALUE 2\n" + kKernel + "#endif\n");
  const std::string arguments = "-c k.cpp -o k.o -arch=sm_80 --no-compress";
  EXPECT_EQ(compile(arguments), "miss");
  EXPECT_EQ(compile(arguments + " -x cu"), "miss");
  EXPECT_EQ(cached(arguments), "hit");
}

TEST_P(Hazard, DeviceOutputsUnderOneName) {
  plain_source();
  for (const std::string mode : {"-ptx", "-cubin", "-fatbin"}) {
    const std::string arguments = mode + " k.cu -o out -arch=sm_80 --no-compress";
    EXPECT_NE(compile(arguments), "hit");
    EXPECT_EQ(cached(arguments), "hit") << reason();
  }
}

TEST_P(Hazard, InputsThatNoIncludeShows) {
  plain_source();
  prime(kCompile + "-Xcompiler -march=native");
  for (const char* flag : {"-fprofile-use", "-specs=/dev/null", "-fplugin=none.so"}) {
    cukiln({nvcc(GetParam()), "-c", "k.cu", "-Xcompiler", flag, "-dw"});
    EXPECT_THAT(reason(), ::testing::AnyOf(HasSubstr("host compiler has the option"),
                                           HasSubstr("failed"), HasSubstr("refused")))
        << flag;
  }
  source("asm(\".incbin \\\"blob\\\"\");\n");
  write("blob", "one");
  EXPECT_EQ(cached(kCompile), "uncached");
}

TEST_P(Hazard, DependencyFiles) {
  source("#ifdef __CUDA_ARCH__\n#include \"on device/d.h\"\n#else\n#include <h.h>\n#endif\n");
  write("on device/d.h", "");
  write("system/h.h", "");
  const std::string base = kCompile + "-isystem system ";
  EXPECT_EQ(compile(base + "-MD -MF a.d -MT first"), "miss");
  EXPECT_EQ(compile(replace_all(base, "k.o", "other.o") + "-MD -MF b.d -MT second"), "hit");
  cached(base + "--generate-dependencies-with-compile --dependency-output c.d");
  EXPECT_EQ(compile(base + "--generate-dependencies-with-compile --dependency-output c.d"), "hit");
  EXPECT_EQ(compile(base + "-MMD -MP"), "device reused");
}

TEST_P(Hazard, KeptFiles) {
  plain_source();
  cached(kCompile);
  EXPECT_EQ(compile(kCompile + "--keep"), "uncached");
}

TEST_P(Hazard, WarningsAreReplayedAtTheirNewLines) {
  source(
      "// top\n__global__ void k(int* p) {\n  int unused;\n}\n#warning seen\nint host(int a, "
      "unsigned b) { return a < b; }\n");
  const std::string arguments = kCompile + "-Xptxas -v -Xcompiler -Wall";
  cached(arguments);
  EXPECT_EQ(compile(arguments), "hit");
  edit("k.cu", "// top", "\n\nint added;");
  EXPECT_EQ(compile(arguments), "device reused");
  EXPECT_THAT(last.err, HasSubstr("k.cu(6): warning"));
  compile(arguments + " -Werror all-warnings");
  EXPECT_NE(last.status, 0);
}

TEST_P(Hazard, FailureIsNotStored) {
  plain_source();
  const std::string arguments = replace_all(kCompile, "k.o", "later/k.o");
  compile(arguments);
  EXPECT_NE(last.status, 0);
  fs::create_directory(dir() / "later");
  compile(arguments);
  EXPECT_EQ(last.status, 0);
}

INSTANTIATE_TEST_SUITE_P(Cuda, Hazard, ::testing::Values("12.0", "12.8", "13.2"),
                         [](const auto& info) { return replace_all(info.param, ".", "_"); });

}  // namespace
}  // namespace cukiln::testing
