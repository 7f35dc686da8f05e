// The parts of the cache that need no compiler.
#include "compile/directives.h"
#include "compile/history.h"
#include "compile/pinning.h"
#include "compile/words.h"
#include "store/fixture.h"

namespace cukiln::compile {
namespace {

using ::testing::ElementsAre;

TEST(SplitShellCommand, RemovesQuotesAndRefusesAllElse) {
  EXPECT_THAT(split_shell_command(R"(a -I"b c" "d=\"e\"" '$f' g\ h "")"),
              ElementsAre("a", "-Ib c", "d=\"e\"", "$f", "g h", ""));
  for (const char* text : {"a $b", "a \"$b\"", "a `b`", "a; b", "a > b", "a *", "a ~/b", "a \"b"}) {
    EXPECT_THROW(split_shell_command(text), Uncacheable) << text;
  }
}

TEST(Aliases, ReplaceWholeFoldersOnly) {
  Aliases roots;
  roots.add("/a/b", "/1-");
  roots.add("/a/b/c", "/2-");
  const std::string text = "-I/a/b/x /a/b/c/y \"/a/b\" /a/bc /z/a/b ../a/b";
  EXPECT_EQ(roots.encode(text), "-I/1-/x /2-/y \"/1-\" /a/bc /z/a/b ../a/b");
  EXPECT_EQ(roots.decode(roots.encode(text)), text);
}

TEST(DirectiveScanner, FindsEveryLookupOrSaysThatItCannot) {
  struct Case {
    const char* text;
    const char* name;  // Null if the scanner must have doubts.
  };
  const Case cases[] = {
      {"/* c */ # /* d */ include /* e */ <a//b.h>", "a//b.h"},
      {"\xEF\xBB\xBF#inc\\\r\nlude \"a.h\"\r\n", "a.h"},
      {"#if 0\n%:include <a.h>\n#endif", "a.h"},
      {"#if defined(__has_include) && __has_include ( <a.h> )", "a.h"},
      {"#define HAS(x) __has_include(x)\n#define HAS2(y) HAS(y)\n#if HAS2(\"a.h\")", "a.h"},
      {"#define HAS __has_include\n#if HAS(<a.h>)", "a.h"},
      {"#define NAME \"a.h\"\n#if __has_include(NAME)", nullptr},
      {"#define HAS(x) __has_include(<x.h>)", nullptr},
      {"#define HAS(x) __has_include(#x)", nullptr},
      {"#define DIR d\n#define HAS(x) __has_include(x)\n#if HAS(<DIR/a.h>)", nullptr},
      {"const char* when = __TIME__;", nullptr},
      {"const char* when = JOIN(__DA, TE__);", nullptr},
      {"auto text = R\"(\n// built on )\" __DATE__;", nullptr},
      {"#if JOIN(__has_, include)(<a.h>)", nullptr},
      {"#define TEST(name) __has_##name\n#if TEST(include)(\"a.h\")", "a.h"},
      {"#define INNER <a.h>\n#define OUTER INNER\n#include OUTER", "a.h"},
      {"// __TIME__\n#include <a.h>", "a.h"},
  };
  for (const Case& c : cases) {
    DirectiveScanner scanner;
    scanner.add_file("file", c.text);
    const Lookups found = std::move(scanner).finish();
    EXPECT_EQ(found.doubt.empty(), c.name != nullptr) << c.text;
    if (c.name == nullptr) continue;
    EXPECT_TRUE(std::ranges::contains(found.named, c.name, &Lookup::name)) << c.text;
  }
}

using Histories = store::StoreTest;

TEST_F(Histories, TwoCompilesOfOneSourceKeepEachOthersNotes) {
  const store::Store store;
  History first(store, "k.cu"), second(store, "k.cu");
  first.note("static", {.milliseconds = 1});
  second.note("shared", {.milliseconds = 2});
  first.save();
  second.save();
  const History later(store, "k.cu");
  EXPECT_EQ(later.cost("static").value_or(Cost{}).milliseconds, 1U);
  EXPECT_EQ(later.cost("shared").value_or(Cost{}).milliseconds, 2U);
}

TEST(PinnedLines, StayPutAndComeBack) {
  const Setting setting({.argv = {"g++"}, .nvcc = false, .source = "k.cu"});
  const auto pin = [&](const std::string& before, std::string& pinned) {
    const std::string text = "# 1 \"k.cu\"\n" + before +
                             "void a() {\n}\nauto s = R\"(\n# 9 \"x\"\n\n)\";\nvoid b() {\n}\n";
    return PinnedLines(Preprocessed(text, setting), {}, {},
                       [&](std::string_view piece) { pinned += piece; });
  };
  std::string first;
  std::string moved;
  pin("", first);
  const PinnedLines lines = pin("\n\n", moved);
  EXPECT_EQ(first, moved);
  EXPECT_THAT(first, testing::HasSubstr("R\"(\n# 9 \"x\"\n\n)\";\n"));
  EXPECT_THAT(lines.restore(moved),
              ::testing::EndsWith("# 9 \"k.cu\"\nvoid b() {\n# 10 \"k.cu\"\n}\n"));
}

TEST(PinnedLines, RestoreLeavesOtherNumbersUnchanged) {
  const Setting setting({.argv = {"g++"}, .nvcc = false, .source = "k.cu"});
  std::string pinned;
  const PinnedLines lines(Preprocessed("# 7 \"k.cu\"\nint x;\n", setting), {}, {},
                          [&](std::string_view piece) { pinned += piece; });
  const std::string number = split(pinned.substr(pinned.rfind('#')), ' ').at(1);
  const std::string rest = fmt(": \"see line 2000000001\"\n  y ? int({}): 0;\n  ^\n", number);
  EXPECT_EQ(lines.restore(fmt("k.cu({})", number) + rest), "k.cu(7)" + rest);
}

TEST(Preprocessed, RefusesEverySpellingOfAnAssemblerInclude) {
  const Setting setting({.argv = {"g++"}, .nvcc = false, .source = "k.c"});
  const auto parse = [&](const std::string& code) {
    const std::string text = "# 1 \"k.c\"\n" + code + "\n";
    return Preprocessed(text, setting).segments().size();
  };
  for (const char* code : {R"(asm(".IncBin \"a\"");)", R"(__asm__(".INCLUDE \"a\"");)",
                           "asm(\".inc\"\n# 2 \"k.c\"\n\"bin a\");", R"(asm(".\151ncb\x69n a");)"})
    EXPECT_THROW(parse(code), Uncacheable) << code;
  EXPECT_EQ(parse(R"(asm("nop"); auto text = ".Included";)"), 1U);
}

TEST(UnusedPrototypes, AreOnlyWhatCannotMatter) {
  const Setting setting({.argv = {"g++"}, .nvcc = false, .source = "k.cu"});
  const auto left_out = [&](const std::string& code) {
    const std::string text =
        "# 1 \"k.cu\"\nT* teacher(const T* a, size_t n);\nR taught(T* a, int n);\n" + code + "\n";
    return !unused_prototypes(Preprocessed(text, setting)).empty();
  };
  for (const char* code :
       {"int f();", "void f(int, float* __restrict__ x);", "T* f(\n  size_t n,\n  T* a);",
        "extern \"C\" {\n__attribute__ ((visibility (\"default\"))) extern int f(void);\n}",
        "namespace a::b {\nvoid f(T* a);\nvoid g(T* a);\n}", "void g() { '}'; }\nint f();"}) {
    EXPECT_TRUE(left_out(code)) << code;
  }
  for (const char* code : {"int f();\nint x = f();",
                           "int f();\nint f(int);",
                           "int f();\n#pragma weak f",
                           "R object(T* a);",
                           "R object(size_t);",
                           "int object(not a);",
                           "int f(int a = 1);",
                           "void f(struct New* a);",
                           "namespace a {\nvoid f(T* a);\n}",
                           "static int f();",
                           "namespace {\nint f();\n}",
                           "struct S {\nint f();\n};",
                           "void g() {\nint f();\n}",
                           "__attribute__((device)) int f();",
                           "int f() __attribute__((constructor));",
                           "template <class U>\nint f();",
                           "int x; int f();",
                           "int f(); int x;",
                           "int S::f();",
                           "#pragma nv_exec_check_disable\nint f();",
                           "struct S <%\nint f();\n%>;",
                           "/* {\nint f();\n} */",
                           "int operator_(int), f();",
                           "int f();\n}"}) {
    EXPECT_FALSE(left_out(code)) << code;
  }
}

}  // namespace
}  // namespace cukiln::compile
