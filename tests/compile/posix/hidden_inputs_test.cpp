// Inputs of a compile that the list of the files that it read does not show. Each case stores a
// result, changes such an input, and compares the next compile with the plain compiler's.
#include "compile/cutoff.h"
#include "compile/twin.h"
#include "store/fixture.h"
#include "support/toolkits.h"

namespace cukiln::testing {
namespace {

struct HiddenInput {
  std::string name;
  std::string compiler;
  std::string flags;
  std::string source;
  std::string setup_script;
  std::string change_script;
};

const std::string kOnceHeaders =
    "mkdir a b; printf '#pragma once\\nint defined = 1;\\n' > a/v.h; cp a/v.h b/v.h; ";
const std::string kIncludesBoth = "#include \"a/v.h\"\n#include \"b/v.h\"\n";
const std::string kVersions = "mkdir v1 v2; echo 'int a;' > v1/v.h; echo 'int b;' > v2/v.h; ";
const std::string kTestsHeader = "\nint found;\n#endif\n";

const HiddenInput kHiddenInputs[] = {
    {"DuplicateDirectoryBecomesDistinct", "gcc", "-Ilink -isystem v1", "#include <v.h>\n",
     kVersions + "ln -s v1 link", "ln -sfn v2 link"},
    {"DistinctDirectoryBecomesDuplicate", "gcc", "-Ilink -Iv2 -isystem v1", "#include <v.h>\n",
     kVersions + "cp -r v1 link", "rm -r link; ln -s v1 link"},
    {"UnusedDirectoryIsRemoved", "gcc", "-iquote q -Wmissing-include-dirs", "int a;\n", "mkdir q",
     "rmdir q"},
    {"FileBecomesIncludeDirectory", "gcc", "-Iq -Iv1", "#include <v.h>\n", kVersions + "touch q",
     "rm q; mv v2 q"},
    {"PragmaOnceTimesDiverge", "gcc", "", kIncludesBoth,
     kOnceHeaders + "touch -d 2020-01-01 a/v.h b/v.h", "touch b/v.h"},
    {"PragmaOnceLinkBecomesCopy", "clang", "", kIncludesBoth, kOnceHeaders + "ln -f a/v.h b/v.h",
     "rm b/v.h; cp -p a/v.h b/v.h"},
    {"SkippedComputedIncludeIsShadowed", "clang", "-Ic -Ib",
     "#include \"b/v.h\"\n#define ANGLE(name) <name>\n#include ANGLE(v.h)\n",
     kOnceHeaders + "mkdir c", "echo 'int other;' > c/v.h"},
    {"PastedHasInclude", "gcc", "",
     "#define TEST(name) __has_##name\n#if TEST(include)(\"v.h\")" + kTestsHeader, ":",
     "touch v.h"},
    {"UpperCaseIncbin", "gcc", "", R"(asm(".Inc" "Bin \"blob\"");)", "echo 1 > blob",
     "echo 2 > blob"},
    {"FileNamedByLineDirective", "gcc", "-Wall", "#line 1 \"grammar.y\"\nstatic int a;\n",
     "echo 'the first text' > grammar.y", "echo 'the later text' > grammar.y"},
};

class HiddenInputs : public ::testing::TestWithParam<HiddenInput> {};

TEST_P(HiddenInputs, AChangeIsNoHit) {
  const HiddenInput& input = GetParam();
  Twin twin(input.compiler);
  twin.write("k.c", input.source);
  ASSERT_TRUE(twin.run({"sh", "-ec", input.setup_script}).ok());
  const std::string arguments = "-c k.c " + input.flags;
  if (twin.compile(arguments) != "uncached") {
    EXPECT_EQ(twin.compile(arguments), "hit") << twin.reason();
  }
  ASSERT_TRUE(twin.run({"sh", "-ec", input.change_script}).ok());
  EXPECT_NE(twin.compile(arguments), "hit");
}

INSTANTIATE_TEST_SUITE_P(, HiddenInputs, ::testing::ValuesIn(kHiddenInputs),
                         [](const auto& info) { return info.param.name; });

TEST(HiddenDate, IsNeverServedFromAnEarlierDay) {
  for (const char* source : {"const char* text = R\"(\n// )\" __DATE__;\n",
                             "#define JOIN(a, b) a##b\nconst char* text = JOIN(_, _DATE__);\n"}) {
    Twin twin("g++");
    twin.write("k.cpp", source);
    for (const char* seconds : {"900000000", "1600000000"}) {
      twin.env["SOURCE_DATE_EPOCH"] = seconds;
      EXPECT_EQ(twin.compile("-c k.cpp"), "miss") << source;
    }
  }
}

TEST(HiddenDate, ALiteralDateStillHits) {
  Twin twin("g++");
  twin.write("k.cpp", "const char* text = \"Jan  1 2000\" \"12:00:00\";\n");
  twin.compile("-c k.cpp");
  EXPECT_EQ(twin.compile("-c k.cpp"), "hit") << twin.reason();
}

/// Compiles `source` by its absolute path in a new checkout, and returns the verdict.
std::string compile_in_checkout(Twin& twin, const std::string& name, const std::string& source) {
  twin.write(name + "/k.cpp", source);
  twin.write(name + "/value.h", "int value = 1;\n");
  twin.folder = twin.dir() / name;
  fs::create_directory(twin.folder / ".git");
  return twin.compile(fmt("-std=c++17 -O1 -c {}/k.cpp", twin.folder.string()));
}

TEST(HiddenPath, AnAbsoluteIncludeDoesNotMoveWithTheCheckout) {
  for (const char* pattern : {"#include \"PATH\"\n", "#define NAME <PATH>\n#include NAME\n"}) {
    Twin twin("g++");
    const std::string source =
        replace_all(pattern, "PATH", (twin.dir() / "first/value.h").string());
    compile_in_checkout(twin, "first", source);
    twin.edit("first/value.h", "1", "2");
    EXPECT_EQ(compile_in_checkout(twin, "second", source), "miss") << pattern;
  }
}

TEST(HiddenPath, ClangNamesALambdaByItsPath) {
  Twin twin("clang++");
  const std::string measures_name =
      "template <class T> constexpr int measure(T) { return sizeof __PRETTY_FUNCTION__; }\n"
      "extern const int length = measure([] {});\n";
  compile_in_checkout(twin, "first", measures_name);
  EXPECT_EQ(compile_in_checkout(twin, "second", measures_name), "miss");
  compile_in_checkout(twin, "first", "#include <vector>\n");
  EXPECT_EQ(compile_in_checkout(twin, "second", "#include <vector>\n"), "hit") << twin.reason();
}

using SelfTest = store::StoreTest;

TEST_F(SelfTest, ATransientFailureIsNotRemembered) {
  const Sandbox sandbox;
  const fs::path failure_flag = sandbox.dir() / "disk-full";
  const fs::path toolkit = toolkit_root();
  sandbox.write_script(
      "cicc", fmt("#!/bin/sh\n[ ! -e {} ] && exec {} \"$@\"\n", shell_quote(failure_flag.native()),
                  shell_quote((toolkit / "nvvm/bin/cicc").native())));
  compile::Recipe recipe{.folder = sandbox.dir(),
                         .env = sandbox.env,
                         .steps = {{.role = compile::Role::kDevice,
                                    .words = {sandbox.dir() / "cicc", "--c++17",
                                              "--gnu_version=120200", "-arch", "compute_80"}}}};
  recipe.env["NVVMIR_LIBRARY_DIR"] = toolkit / "nvvm/libdevice";
  const compile::Setting setting({.argv = {"g++"}, .nvcc = false, .source = "k.cu"});
  const store::Store store;
  compile::Scheduler scheduler(compile::Capacity::of_this_machine(), std::nullopt);
  compile::Steps steps(recipe, setting, store, scheduler);

  write_file(failure_flag, "");
  EXPECT_FALSE(compile::passes_self_test(steps));
  fs::remove(failure_flag);
  EXPECT_TRUE(compile::passes_self_test(steps));
  write_file(failure_flag, "");
  EXPECT_TRUE(compile::passes_self_test(steps));
}

}  // namespace
}  // namespace cukiln::testing
