// cukiln.exe in front of NVIDIA's real nvcc.exe, under wine. Visual Studio cannot be had, so clang
// stands in for cl.exe, and a few empty headers for its library.
#include "base/json.h"
#include "compile/twin.h"
#include "support/toolkits.h"

namespace cukiln::testing {
namespace {

std::string on_drive(const fs::path& path) { return "Z:" + replace_all(path.native(), "/", "\\"); }

std::string first_difference(const std::string& plain, const std::string& cached) {
  const auto same = std::ranges::mismatch(plain, cached).in1 - plain.begin();
  const auto from = std::max<std::ptrdiff_t>(same - 40, 0);
  return fmt("at byte {}, nvcc has {:?} and cukiln has {:?}", same, plain.substr(from, 200),
             cached.substr(from, 200));
}

class Msvc : public ::testing::Test, public Sandbox {
 protected:
  void SetUp() override {
    if (kWindows || !fs::exists(windows_cukiln_))
      GTEST_SKIP() << "needs ./dev build --target win-64";
    const fs::path bin = home() / "VC/Tools/MSVC/14.44.35207/bin/Hostx64/x64";
    const fs::path stand_in = source_dir() / "tests/compile/stand_in";
    fs::create_directories(bin);
    platform::output_of({.argv = {source_dir() / ".dev/win-64/bin/x86_64-w64-mingw32-g++",
                                  "-static", stand_in / "windows/cl.cpp", "-o", bin / "cl.exe"}});
    for (const char* file : {"vcvarsall.bat", "vcvars64.bat"})
      replace_file(home() / "VC/Auxiliary/Build" / file, "@echo off\r\n");
    for (const char* header : {"crtdefs.h", "corecrt.h", "ctype.h"})
      replace_file(home() / "VC/Tools/include" / header, "");
    write("my headers/cuda_runtime.h", R"(#include <builtin_types.h>
#include <device_launch_parameters.h>
extern "C" unsigned __cudaPushCallConfiguration(dim3, dim3, size_t = 0, struct CUstream_st* = 0);
int __cudaGetKernel(...);
template <class... Any> int __cudaLaunchKernel_helper(Any...);
)");
    share_toolkits(*this);
    const auto installed =
        cukiln({"toolkit", "install", "13.2", "--source", "pypi", "--platform", "win-64"});
    ASSERT_TRUE(installed.ok()) << installed;
    nvcc_ = on_drive(fs::canonical(lines(installed.out).back()) / "bin/nvcc.exe");
    env["WINEPATH"] = on_drive(bin);
    env["INCLUDE"] = on_drive(home() / "VC/Tools/include");
    env["VSCMD_VER"] = "17.14";
    env["CL_STAND_IN"] = on_drive(stand_in / "cl.py");
    env["CL_EXCHANGE"] = on_drive(home());
    env["CL_CLANG"] = source_dir() / ".dev/env/bin/clang-22";
    env["CUKILN_HOME"] = on_drive(home());
  }

  [[nodiscard]] platform::Outcome wine(Strings command) const {
    command.insert(command.begin(), {source_dir() / "tools/targets/emulate.sh", "win-64"});
    return run(command);
  }

  /// Compares with the plain nvcc, and returns the count that the compile was added to.
  std::string compile() {
    std::vector<Strings> effects;
    for (Strings command : {Strings{nvcc_}, Strings{windows_cukiln_, nvcc_}}) {
      for (const char* file : {"k.obj", "k.d"}) fs::remove(dir() / file);
      command.insert(command.end(), {"-c", "k.cu", "-arch=sm_80", "-MD", "-Imy headers",
                                     "-Xcompiler=/EHsc,-D__COMMON_FUNCTIONS_H__"});
      const platform::Outcome outcome = wine(command);
      effects.push_back(
          {std::to_string(outcome.status), without_chance(outcome.out), without_chance(outcome.err),
           read_if_present(dir() / "k.d").value_or(""),
           // The header has a digest of the rest, temporary names and all.
           without_chance(read_if_present(dir() / "k.obj").value_or("no object").substr(8))});
    }
    // One part at a time, since an object would bury a difference in the messages.
    for (int i = 0; const char* part : {"status", "stdout", "stderr", "k.d", "k.obj"}) {
      EXPECT_TRUE(effects[0][i] == effects[1][i])
          << part << ": " << first_difference(effects[0][i], effects[1][i]);
      ++i;
    }
    messages = effects[1][1];
    const Json counts =
        Json::parse(wine({windows_cukiln_, "cache", "stats", "--json", "--zero"}).out);
    for (const char* name : {"hits", "device_reused", "misses"}) {
      if (counts[name] == 1) return name;
    }
    return "uncached";
  }

  std::string messages;

 private:
  fs::path windows_cukiln_ = fs::path(CUKILN_BINARY_DIR) / "win-64" / "cukiln.exe";
  std::string nvcc_;
};

TEST_F(Msvc, DeviceCodeIsReusedAndAllElseIsNvccs) {
  const auto kernel = [&](const std::string& above, const std::string& value) {
    write("k.cu", kAnchor + above + "#include \"api.h\"\r\n__global__ void k(float* p) {\r\n" +
                      "  int unused;\r\n  *p = " + value + ";\r\n}\r\n");
  };
  write("my headers/api.h", "struct Host { int a; };\n");
  kernel("", "1");
  EXPECT_EQ(compile(), "misses");
  EXPECT_THAT(messages, HasSubstr("k.cu(4): warning #177"));

  write("my headers/api.h", "struct Host {\n  int a, b;\n};\n");
  kernel("int added() { return 1; }\r\n", "1");
  EXPECT_EQ(compile(), "device_reused");
  EXPECT_THAT(messages, HasSubstr("k.cu(5): warning #177"));

  kernel("", "2");
  EXPECT_EQ(compile(), "misses");
  kernel("", "");
  EXPECT_EQ(compile(), "uncached");
}

}  // namespace
}  // namespace cukiln::testing
