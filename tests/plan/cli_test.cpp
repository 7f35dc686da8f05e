// Help, completions, the schema and doctor.
#include "base/glob.h"
#include "base/json.h"
#include "cli/completions.h"
#include "config/schema.h"
#include "plan/plan.h"
#include "support/actor.h"
#include "support/sandbox.h"

namespace cukiln::testing {
namespace {

const std::string kProject =
    "matrix = { cuda = 12.8, sets.quick = { cuda = 12 } }\n"
    "[build.kernels]\nkind = 'cmake'\n[test.unit]\nbuild = 'kernels'\n";

TEST(Help, GivesAnExampleOfEveryCommand) {
  Sandbox box;
  EXPECT_THAT(box.cukiln({"--help"}).out, HasSubstr("Example:\n  cukiln init"));
  for (const cli::Command& command : cli::all_commands()) {
    if (command.summary.empty()) continue;
    EXPECT_THAT(command.example, HasSubstr("cukiln " + command.name));
    const platform::Outcome help = box.cukiln(split(command.name + " --help", ' '));
    EXPECT_EQ(help.status, 0) << help;
    EXPECT_THAT(help.out, HasSubstr("Example:\n  " + command.example + "\n"));
  }
}

TEST(Help, NamesTheVersionAndTheNearestCommand) {
  Sandbox box;
  EXPECT_THAT(box.cukiln({"--version"}).out, ::testing::StartsWith("cukiln 0."));
  const std::pair<Strings, const char*> cases[] = {{{}, "cukiln init"},
                                                   {{"biuld"}, "did you mean `build`"},
                                                   {{"cache", "stat"}, "did you mean `stats`"},
                                                   {{"completions", "bsh"}, "did you mean `bash`"}};
  for (const auto& [words, says] : cases) {
    const platform::Outcome outcome = box.cukiln(words);
    EXPECT_EQ(outcome.status, 2) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr(says));
  }
}

TEST(Config, AnAccentOutsideQuotesIsRefusedWithItsLine) {
  const Sandbox box;
  box.write("cukiln.toml", "[check.c]\nrun = 'true'\né = 1\n");
  const platform::Outcome outcome = box.cukiln({"plan"});
  EXPECT_EQ(outcome.status, 2) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("cukiln.toml:3"));
}

TEST(Output, ThatIsLostFailsTheCommand) {
  SKIP_ON_WINDOWS("/dev/full");
  const platform::Outcome outcome =
      Sandbox().run({"sh", "-c", "\"$0\" schema >/dev/full", executable()});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("cannot write the output"));
}

Strings first_fields(const std::string& text) {
  Strings found;
  for (const std::string_view line : lines(text))
    found.emplace_back(line.substr(0, line.find('\t')));
  return found;
}

TEST(Completions, FollowTheCommandTables) {
  Sandbox box;
  box.write("cukiln.toml", kProject);
  const std::tuple<std::string, std::string, Strings> cases[] = {
      {"", "gi", {"github"}},
      {"cache", "", {"explain", "flush", "stats", "trim", "verify"}},
      {"run", "--j", {"--jobs", "--junit"}},
      {"run --here", "", {"kernels", "unit"}},
      {"run kernels -j 4", "u", {"unit"}},
      {"plan --set", "", {"quick"}},
      {"toolkit install", "--source=p", {"--source=pypi"}},
      {"toolkit install --source =", "p", {"pypi"}},
      {"toolkit install 12.8", "", {}},
      {"run --junit", "", {}},
      {"exec -- make", "-", {}},
      {"nvcc", "-", {}},
  };
  for (const auto& [before, word, expected] : cases) {
    Strings words = {"-C", box.dir()};
    words.append_range(split(before, ' '));
    EXPECT_EQ(first_fields(cli::candidates(cli::all_commands(), words, word)), expected) << before;
  }
}

class Shell : public ::testing::TestWithParam<std::string> {};

/// bash and zsh complete only on a terminal, so a Tab is typed into one.
constexpr auto kTypeTab = R"(
zmodload zsh/zpty
zpty shell $1
zpty -w shell $2
zpty -w shell $3$'\t --json | grep -c "\\"run\\": true"; echo finished$?'
zpty -r shell seen '*finished[0-9]*'
print -r -- $seen
)";

TEST_P(Shell, CompletesAnOptionsValue) {
  const std::string& shell = GetParam();
  const bool on_terminal = shell == "bash" || shell == "zsh";
  SKIP_WITHOUT(std::string(on_terminal ? "zsh" : shell));
  Sandbox box;
  box.write("cukiln.toml", kProject);
  platform::prepend_path(box.env, "PATH", executable().parent_path());
  box.env["HOME"] = box.dir();
  box.env["TERM"] = "dumb";
  box.env["POWERSHELL_TELEMETRY_OPTOUT"] = "1";
  box.env["POWERSHELL_UPDATECHECK"] = "Off";
  const std::string load = fmt(R"sh(eval "$(cukiln completions {})")sh", shell);
  const std::string line = "cukiln plan --set=qu";
  const std::map<std::string, Strings> commands = {
      {"bash", {"zsh", "-fc", kTypeTab, "-", "bash --norc -i", load, line}},
      {"zsh",
       {"zsh", "-fc", kTypeTab, "-", "zsh -fi", "autoload compinit; compinit -uD; " + load, line}},
      {"fish",
       {"fish", "--no-config", "-c",
        "cukiln completions fish | source; complete -C '" + line + "'"}},
      {"pwsh",
       {"pwsh", "-NoProfile", "-Command",
        fmt("cukiln completions powershell | Out-String | Invoke-Expression; "
            "(TabExpansion2 '{}' {}).CompletionMatches.CompletionText",
            line, line.size())}}};
  const platform::Outcome outcome = platform::run({.argv = commands.at(shell),
                                                   .env = box.env,
                                                   .dir = box.dir(),
                                                   .timeout = std::chrono::minutes(1)});
  EXPECT_THAT(outcome.out, HasSubstr(on_terminal ? "finished0" : "--set=quick")) << outcome;
}

INSTANTIATE_TEST_SUITE_P(Completions, Shell, ::testing::Values("bash", "zsh", "fish", "pwsh"),
                         [](const auto& info) { return info.param; });

constexpr auto kValidate = R"(
import json, sys, tomllib, jsonschema
schema, texts = (json.load(open(name, encoding="utf-8")) for name in sys.argv[1:])
jsonschema.Draft7Validator.check_schema(schema)
validator = jsonschema.Draft7Validator(schema)
print(json.dumps([validator.is_valid(tomllib.loads(text)) for text in texts]))
)";

TEST(Schema, AgreesWithTheParserUnderARealValidator) {
  SKIP_ON_WINDOWS("Debian's python3-jsonschema");
  const std::string build = "[build.b]\nkind = 'cmake'\n";
  const std::string test = build + "[test.t]\nbuild = 'b'\n";
  Strings texts = {
      "[build.b]\nkind = 'CMake'\narchs = 'SM_90'",
      build + "cuda = [12.8, 'v13.0', 'CUDA 12.9', 'installed']",
      build + "cuda = false\nplatform = 'Windows_x64'\nadvisory = true\npython = [3.12, '3.14T']",
      build + "env = { A = 1, B = { windows = 'x', linux-arm64 = 'y' } }\naxes.type = ['a']",
      test +
          "gpu = 'False'\ntimeout = '1h 30 mins'\nretries = '2'\nforgive = { exit = '0xC0000409', "
          "why = 'x' }",
      "cache.size = '1.5 GiB'\ntoolkit = { source.linux = 'Conda', components.win = 'libcublas' }",
      "runner.a.container = 'x'\nrunner.b.container = { image = 'x', options = '-v a:b' }",
      "github.build.before = [{ uses = 'x', with.a = 1 }]\nmatrix.sets.all = true"};
  for (const fs::path& file : expand_glob(source_dir(), "examples/*/cukiln.toml")) {
    texts.push_back(read_file(file));
  }
  const std::size_t good = texts.size();
  texts.append_range(Strings{"[biuld.b]\nkind = 'cmake'",
                             "[build.b]",
                             "[build.b]\nkind = 'bazel'",
                             "[build]\nkind = 'cmake'",
                             build + "arch = 90",
                             build + "cuda = 'twelve'",
                             build + "platform = 'macos'",
                             build + "dir = ['a', 'b']",
                             build + "env = 'A=1'",
                             build + "setup = { macos = 'x' }",
                             build + "archs = 'native'",
                             test + "modes = ['plain', 'valgrind']",
                             test + "retries = 1000",
                             test + "reuse = 'maybe'",
                             test + "timeout = 'soon'",
                             test + "forgive = [{ exit = 1 }]",
                             "[check.c]",
                             "cache.size = 'lots'",
                             "toolkit.source = 'apt'",
                             "runner.a.container = {}",
                             "github.test.after = [{ run = 'x', cwd = 'y' }]"});
  Sandbox box;
  box.write("schema.json", box.cukiln({"schema"}).out);
  box.write("texts.json", dump_json(texts));
  const platform::Outcome outcome =
      box.run({"/usr/bin/python3", "-c", kValidate, "schema.json", "texts.json"});
  ASSERT_TRUE(outcome.ok()) << outcome;
  const Json valid = parse_json(outcome.out, "the validator's answer");
  for (std::size_t i = 0; i < texts.size(); ++i) {
    EXPECT_EQ(valid.at(i), i < good) << texts[i];
    if (i < good) {
      EXPECT_NO_THROW(config::parse(texts[i], "/")) << texts[i];
    } else {
      EXPECT_THROW(config::parse(texts[i], "/"), Error) << texts[i];
    }
  }
}

TEST(Schema, HasNoKeyThatTheManualLeavesOut) {
  std::string manual;
  for (const fs::path& page : expand_glob(source_dir(), "docs/*.md")) manual += read_file(page);
  const auto visit = [&](this const auto& self, const Json& schema) -> void {
    if (!schema.is_structured()) return;
    for (const Json& inner : schema) self(inner);
    if (!schema.contains("properties")) return;
    for (const auto& [key, entry] : schema["properties"].items()) {
      EXPECT_NE(entry.at("description"), "") << key;
      EXPECT_TRUE(manual.contains(key + "`") || manual.contains(key + " ") ||
                  manual.contains("[" + key))
          << key;
    }
  };
  visit(parse_json(config::json_schema(), "the schema"));
}

TEST(Doctor, GivesACureForAllThatIsMissing) {
  Sandbox box;
  box.write(
      "cukiln.toml",
      "[build.crates]\nkind = 'cargo'\ncuda = false\n[test.unit]\nbuild = 'crates'\ngpu = false\n"
      "[check.far]\nrun = 'x'\nplatform = 'win-arm64'\n[check.near]\nrun = 'x'\n");
  box.env["PATH"] = box.dir();
  const platform::Outcome outcome = box.cukiln({"doctor"});
  EXPECT_EQ(outcome.status, 0) << outcome;
  const std::string crates = "build-crates-" + platform::host_platform();
  for (const std::string& says :
       {crates + ": it needs cargo\n        hint: install Rust", "it needs " + crates,
        std::string("run it on a win-arm64 machine"), std::string("  ok    check-near\n"),
        std::string(kWindows ? "Visual Studio" : "install g++")}) {
    EXPECT_THAT(outcome.out, HasSubstr(says));
  }
  const auto said = lines(outcome.out);
  for (std::size_t i = 0; i < said.size(); ++i) {
    if (!said[i].starts_with("  no ")) continue;
    EXPECT_GT(said.at(i + 1).size(), std::string_view("        hint: ").size()) << said[i];
    EXPECT_THAT(std::string(said.at(i + 1)), HasSubstr("hint: "));
  }
}

}  // namespace
}  // namespace cukiln::testing
