// Users' scripts: values stay text, and exit codes come through.
#include <random>

#include "base/quoting.h"
#include "config/placeholders.h"
#include "support/actor.h"

namespace cukiln::testing {
namespace {

TEST(WindowsWords, SurviveJoiningAndSplitting) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the same cases each time.
  for (int round = 0; round < 2000; ++round) {
    Strings words(1 + random() % 3);
    for (std::string& word : words) {
      while (random() % 5 != 0) word += "a \t\\\\\"'*"[random() % 8];
    }
    ASSERT_EQ(windows_split(windows_join(words)), words) << windows_join(words);
  }
  // Microsoft's own examples.
  EXPECT_EQ(windows_split(R"(a\\\b d"e f"g h)"), (Strings{R"(a\\\b)", "de fg", "h"}));
  EXPECT_EQ(windows_split(R"(a\\\"b c d)"), (Strings{R"(a\"b)", "c", "d"}));
  EXPECT_EQ(windows_split(R"(a\\\\"b c" d e)"), (Strings{R"(a\\b c)", "d", "e"}));
  EXPECT_EQ(windows_split(R"(a"b"" c d)"), (Strings{R"(ab" c d)"}));
}

TEST(Sh, APlaceholderStaysOneLiteralWordInAnyQuotes) {
  SKIP_ON_WINDOWS("sh");
  const std::string value = "a b'c\"$(false);`x`\\";
  for (const std::string script :
       {"printf %s {v}", "printf %s \"{v}\"", "printf %s '{v}'", "printf %s \"$(printf %s {v})\"",
        "# it's a comment\nprintf %s {v}", ": \\\"; printf %s {v}"}) {
    const auto argv = platform::shell_command(config::fill_in_script(script, {{"v", value}}));
    EXPECT_EQ(platform::output_of({.argv = argv}), value) << script;
  }
  EXPECT_EQ(config::fill_in("${v} {other} {{v}} {", {{"v", "1"}}), "${v} {other} {1} {");
}

platform::Outcome powershell(const std::string& script) {
  return platform::run({.argv = platform::shell_command(
                            config::fill_in_script(script, {{"actor", helper("actor")},
                                                            {"v", "C:/a b'c‘d$(exit 9);`x@(#"},
                                                            {"odd", "$x ,y"},
                                                            {"cuda", "12.10"}}))});
}

TEST(PowerShell, APlaceholderStaysTextWhereverItStands) {
  SKIP_WITHOUT("pwsh.exe");
  const std::string v = "C:/a b'c‘d$(exit 9);`x@(#";
  const platform::Outcome outcome = powershell(
      "# it's a comment {v}\n$a = {v}; $b={v}\n"
      "{actor} arguments {v} '{v}' \"{v}\" {v}/x --k={v} -DK={v} \"$(echo {v})\" $a $b {cuda} `\n"
      "  {odd} {odd}/x \"$(echo {v}/x)\"; if ($true) { {actor} arguments \"<{odd}>\" }");
  EXPECT_EQ(arguments_of(outcome), (Strings{v, v, v, v + "/x", "--k=" + v, "-DK=" + v, v, v, v,
                                            "12.10", "$x ,y", "$x ,y/x", v + "/x", "<$x ,y>"}))
      << outcome;
}

TEST(PowerShell, ExitsAsItsLastProgramDid) {
  SKIP_WITHOUT("pwsh.exe");
  const std::pair<const char*, unsigned> cases[] = {{"echo fine", 0},
                                                    {"{actor} exit 7; echo later # comment", 7},
                                                    {"{actor} exit 0xC0000409", 0xC0000409},
                                                    {"{actor} complain warning", 0},
                                                    {"no-such-program; exit 0", 1},
                                                    {"Get-Item absent; exit 0", 1},
                                                    {"{actor} exit 4; return", 4},
                                                    {"if (", 1}};
  for (const auto& [script, status] : cases) {
    const platform::Outcome outcome = powershell(script);
    EXPECT_EQ(static_cast<unsigned>(outcome.status), status) << script << outcome;
    EXPECT_TRUE(status != 1 || !outcome.err.empty()) << script;
  }
}

}  // namespace
}  // namespace cukiln::testing
