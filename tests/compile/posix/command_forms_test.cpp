// Commands other than one source compiled to one object by the compiler itself.
#include "base/json.h"
#include "compile/twin.h"
#include "support/toolkits.h"

namespace cukiln::testing {
namespace {

class CommandForms : public ::testing::Test, public Twin {
 protected:
  CommandForms() : Twin(nvcc()) {
    env["NVCC_APPEND_FLAGS"] = "-std=c++14";
    write("k.cu", kAnchor + "__global__ void fill(int* p) { int unused; *p = 1; }\n");
    write("main.cpp", "int first_global_name();\nint main() { return first_global_name() + 7; }\n");
  }

  /// Returns what the program loads, with module ids and temporary names masked.
  std::string read_program_image() const {
    EXPECT_TRUE(
        run({"objcopy", "-O", "binary", "-R", ".note.gnu.build-id", "program", "image"}).ok());
    return without_chance(read("image"));
  }

  /// Returns the count of `outcome`, and resets all counts.
  int take_count(const std::string& outcome) const {
    return Json::parse(cukiln({"cache", "stats", "--json", "--zero"}).out).at(outcome);
  }
};

TEST_F(CommandForms, CompileAndLinkCachesEachSource) {
  // With the default architecture, nvcc prints a warning of its own, once.
  for (const std::string flags : {"", " -rdc=true -arch=sm_80 -lm"}) {
    Strings argv = split(nvcc().string() + " k.cu main.cpp -o program" + flags, ' ');
    const platform::Outcome expected = run(argv);
    const std::string expected_image = read_program_image();
    for (const char* outcome : {"misses", "hits"}) {
      fs::remove(dir() / "program");
      const platform::Outcome actual = cukiln(argv);
      EXPECT_EQ(actual.status, 0);
      EXPECT_EQ(actual.err, expected.err);
      EXPECT_EQ(run({dir() / "program"}).status, 7);
      EXPECT_TRUE(read_program_image() == expected_image) << flags;
      const std::string explanation = cukiln({"cache", "explain"}).out;
      EXPECT_EQ(take_count(outcome), 2) << flags << explanation;
    }
  }
}

TEST_F(CommandForms, AFailedLinkIsReportedByNvccAlone) {
  const Strings argv{nvcc(), "main.cpp", "-arch=sm_80", "-o", "program"};
  const platform::Outcome expected = run(argv);
  const platform::Outcome actual = cukiln(argv);
  EXPECT_NE(expected.status, 0);
  EXPECT_EQ(actual.status, expected.status);
  EXPECT_EQ(without_chance(actual.err), without_chance(expected.err));
}

TEST_F(CommandForms, SeveralSourcesAreCachedSeparately) {
  const std::string arguments = "-c k.cu main.cpp -arch=sm_80 --no-compress";
  cached(arguments);
  EXPECT_EQ(take_count("misses"), 2);
  EXPECT_EQ(compile(arguments), "hit") << reason();
  EXPECT_EQ(take_count("hits"), 2);
}

TEST_F(CommandForms, TheNvccThatKokkosRunsIsCached) {
  write_script("nvcc_wrapper",
               fmt("#!/bin/sh\nexec {} -x cu \"$@\"\n", shell_join(Strings{executable(), nvcc()})));
  for (const char* outcome : {"misses", "hits"}) {
    EXPECT_TRUE(cukiln({dir() / "nvcc_wrapper", "-c", "main.cpp", "-arch=sm_80"}).ok());
    EXPECT_EQ(take_count(outcome), 1);
  }
}

TEST_F(CommandForms, AWrapperIsNamedAsTheReasonForNoDeviceCaching) {
  write_script("wrapper/nvcc", fmt("#!/bin/sh\nexec {} \"$@\"\n", shell_quote(nvcc().native())));
  EXPECT_TRUE(cukiln({dir() / "wrapper/nvcc", "-c", "k.cu", "-Xcompiler", "--coverage"}).ok());
  EXPECT_THAT(reason(), HasSubstr("wrapper/nvcc is a wrapper"));
}

TEST(ModuleScanning, OnlyASourceWithoutModulesIsCached) {
  Twin twin("g++");
  if (parse_number<int>(split(trim(twin.run({"g++", "-dumpversion"}).out), '.').at(0)) < 14)
    GTEST_SKIP() << "-fdeps-format needs g++ 14 or newer on PATH";
  twin.write("a.cpp", "#include \"a.h\"\n");
  twin.write("a.h", "int get_value();\n");
  twin.write("a.modmap", "$root .\n");
  const std::string flags = "-std=c++20 -fmodules-ts -fmodule-mapper=a.modmap ";
  const std::string arguments = flags + "-MD -fdeps-format=p1689r5 -x c++ -o a.cpp.o -c a.cpp";
  EXPECT_EQ(twin.compile(arguments), "miss") << twin.reason();
  EXPECT_EQ(twin.compile(arguments), "hit") << twin.reason();

  twin.write(",/a.h.gcm", "not a header unit");
  EXPECT_EQ(twin.compile(arguments), "uncached");
  fs::remove_all(twin.dir() / ",");

  twin.write("a.cpp", "export module a;\n");
  EXPECT_EQ(twin.compile(arguments), "uncached");
  twin.write("a.modmap", "$root .\na a.gcm\n");
  EXPECT_EQ(twin.compile(arguments), "uncached");
  EXPECT_THAT(twin.reason(), HasSubstr("C++ modules"));
}

}  // namespace
}  // namespace cukiln::testing
