// Scripts from the config, run by the real shells.
#include "job/script.h"

#include "base/quoting.h"
#include "job/pipefail.h"
#include "support/actor.h"
#include "support/sandbox.h"

namespace cukiln::testing {
namespace {

TEST(ShellScript, StopsAtTheFirstFailureAlsoInAPipeline) {
  SKIP_ON_WINDOWS("sh");
  const std::pair<const char*, int> cases[] = {
      {"false\necho reached", 1},
      {"false; echo reached", 1},
      {"(exit 3) | cat; echo reached", 3},
      {"(exit 3) | (exit 4) | cat", 4},
      {"true | (exit 141)", 141},
      {"sh -c 'kill -TERM $$' | cat", 143},
      {"false |\n  # a comment\n  cat\necho reached", 1},
      {"false 2>&1 | tee log && echo reached", 1},
      {"false | cat || exit 9", 9},
      {"value=$(false | cat); echo reached", 1},
      {"value=\"`false | cat`\"; echo reached", 1},
      {"{ false; echo reached; } | cat", 1},
      {"{ false | cat; } | cat", 1},
      {"run() { false | cat; }\nrun; echo reached", 1},
      {"for x in a b; do false | cat; done; echo reached", 1},
      {"case a in b|c) ;; (a|d) false | cat;; esac; echo reached", 1},
      {"if true; then false | cat; fi; echo reached", 1},
      {"false <<END | cat\nit's | text )\nEND\necho reached", 1},
      {"false | cat & wait $!; echo reached", 1},
      {"IFS=:; set -u; false | cat", 1},
      {"exec 9>lock 8>other; false | cat", 1},
      {"! { echo ERROR; false; } | grep -q ERROR", 1},
  };
  const Sandbox box;
  for (const auto& [script, expected_status] : cases) {
    const platform::Outcome outcome = box.run(job::make_script_command(script, {}));
    EXPECT_EQ(outcome.status, expected_status) << script << outcome;
    EXPECT_THAT(outcome.out, Not(HasSubstr("reached"))) << script;
  }
}

TEST(ShellScript, APassingScriptPrintsWhatItPrintsUnderSh) {
  SKIP_ON_WINDOWS("sh");
  const Sandbox box;
  for (const char* script : {
           "yes | head -n 2",
           "sh -c 'exit 2'; test $? = 2; echo after",
           "value=$(yes | head -n 1) && echo $value",
           "yes | tr y n | head -n 1 && echo after",
           "if { echo usage; exit 2; } | grep -q usage; then echo found; fi",
           "while false | true; do echo once; break; done",
           R"(echo 'a|b' "c | d" e\|f {x,y} 'g\th' | cat # h | i)",
           "echo $((1 | (2 + 2))) ${unset:-a|b} \"${unset:-it's}\" | cat",
           "cat <<-'END' | tr a-z A-Z\n\t$(x | y\n\tEND\ncat <<A <<B | cat\n1\nA\n2\nB\n",
           "echo \"$(case a in a|b) echo x | cat;; esac)\"",
           "(exit 5) || echo $? | cat",
           "set -- a b; echo \"$@\" | while read -r x y; do echo $y; done; echo $# \"[$x]\"",
           "echo a >| file; cat file|cat|cat; echo done fi | cat",
           "exec 9>lock; echo a | cat >&9; cat lock",
           "{ { echo a; } 2>&1 | cat; } | { cat; }",
           "echo a \\\n  | cat \\\n  | cat",
           "set +e; false | cat; echo continues",
           "{ sleep 20 >/dev/null 2>&1 & echo $! >pid; } | cat; kill $(cat pid)",
       }) {
    EXPECT_TRUE(job::add_pipefail(script)) << script;
    const platform::Outcome outcome = box.run(job::make_script_command(script, {}));
    EXPECT_EQ(outcome.status, 0) << script << outcome;
    EXPECT_EQ(outcome.out, box.run({"/bin/sh", "-c", script}).out) << script;
    EXPECT_EQ(outcome.err, "") << script;
  }
}

TEST(ShellScript, InvalidSyntaxIsLeftToTheShell) {
  for (const std::string& script :
       Strings{"a |", "a | 'b", "a | $(b", "a | `b", "if a | b", "| a", "a | b )", "[[ a =~ b|c ]]",
               "a | " + std::string(100'000, '(')}) {
    EXPECT_EQ(job::add_pipefail(script), std::nullopt) << script.substr(0, 20);
  }
}

TEST(PowerShellScript, StopsAtTheFirstProgramThatFails) {
  SKIP_WITHOUT(kWindows ? "pwsh.exe" : "pwsh");
  const std::pair<const char*, int> cases[] = {
      {"EXIT 0; 'it''s' | Out-Null; exit 20", 20},
      {"EXIT 7\nEXIT 0", 7},
      {"$value = EXIT 7 # a comment\nEXIT 0", 7},
      {"function Test-It { foreach ($i in 1) { EXIT 7 } }; Test-It; EXIT 0", 7},
      {"EXIT 7 | Out-Null; EXIT 0", 7},
      {"EXIT 7 | EXIT 0; exit 20", 7},
      {"EXIT 7 || EXIT 0; exit 20", 20},
      {"EXIT 7; if ($LASTEXITCODE -eq 7) { exit 20 }", 20},
      {"if (EXIT 7) { }; Write-Output text; exit 20", 20},
      {"if (", 1},
  };
  for (const auto& [text, expected_status] : cases) {
    const std::string script =
        replace_all(text, "EXIT ", kWindows ? "cmd /c exit " : "sh -c 'exit $0' ");
    const Strings argv = kWindows ? job::make_script_command(script, {})
                                  : Strings{"pwsh", "-NoProfile", "-Command",
                                            powershell_script(job::make_strict_powershell(script))};
    const platform::Outcome outcome = platform::run({.argv = argv});
    EXPECT_EQ(outcome.status, expected_status) << script << outcome;
  }
}

}  // namespace
}  // namespace cukiln::testing
