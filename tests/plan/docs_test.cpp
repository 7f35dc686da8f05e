// The commands and configs of the README, the manual and the help.
#include <algorithm>

#include "base/glob.h"
#include "base/pattern.h"
#include "cli/command.h"
#include "compile/launcher.h"
#include "plan/plan.h"
#include "support/actor.h"
#include "support/toolkits.h"

namespace cukiln::testing {
namespace {

struct Snippet {
  std::string page;
  std::string language;  ///< "inline" for code in a sentence or a table.
  std::string text;
};

std::vector<Snippet> snippets() {
  std::vector<fs::path> pages = {source_dir() / "README.md"};
  pages.append_range(expand_glob(source_dir(), "docs/*.md"));
  std::vector<Snippet> found;
  for (const fs::path& file : pages) {
    const std::string page = file.filename();
    const std::string text = read_file(file);
    std::string prose;
    bool fenced = false;
    for (const std::string_view line : lines(text)) {
      if (trim(line).starts_with("```")) {
        fenced = !fenced;
        if (fenced) found.push_back({page, std::string(trim(line).substr(3))});
      } else {
        (fenced ? found.back().text : prose).append(line).append(fenced ? "\n" : " ");
      }
    }
    const Strings pieces = split(prose, '`');
    for (std::size_t i = 1; i < pieces.size(); i += 2) found.push_back({page, "inline", pieces[i]});
  }
  return found;
}

/// Adds what an excerpt refers to and leaves out. Returns whether it was whole.
bool complete(std::string& text) {
  const std::string typed = text;
  text = replace_all(text, "\"…\"", "\"" + std::string(64, '0') + "\"");
  if (!text.starts_with('[') && !text.starts_with('#')) text = "[test.x]\nrun = 'x'\n" + text;
  for (int tries = 0; tries < 10; ++tries) {
    try {
      config::parse(text, "/");
      break;
    } catch (const Error& error) {
      const Strings parts = split(error.what(), '`');
      if (parts[0] == "there is no build named ")
        text += fmt("[build.{}]\nkind = 'cmake'\n", parts[1]);
      if (parts[0] == "there is no runner named ") text += fmt("[runner.{}]\n", parts[1]);
      if (parts[0] == "there is no set named ") text += fmt("[[matrix.sets.{}]]\n", parts[1]);
    }
  }
  return text == typed && text.contains("[build.");
}

TEST(Docs, EveryConfigIsTaken) {
  std::size_t planned = 0;
  for (auto [page, language, text] : snippets()) {
    if (language != "toml") continue;
    try {
      const bool whole = complete(text);
      const config::Config config = config::parse(text, "/");
      if (whole) planned += plan::make_plan(config).jobs.size();
    } catch (const Error& error) {
      ADD_FAILURE() << page << ":\n" << text << describe(error);
    }
  }
  EXPECT_GT(planned, 20);
}

/// The words after "cukiln" in a line for a shell, up to the end of that command.
Strings arguments_in(std::string_view line) {
  Strings words = split(replace_all(replace_all(line, "$(", " "), "`", " "), ' ');
  std::erase(words, "");
  auto start = std::ranges::find(words, "cukiln");
  // As in `pip install cukiln`.
  if (start == words.end() || start + 1 == words.end() ||
      (start != words.begin() && start[-1].ends_with("install")))
    return {};
  const auto end = std::find_if(start, words.end(), [](const std::string& word) {
    return word == "--" || starts_with_any(word, {"#", "|", ">", "&&"});
  });
  return {start + 1, end};
}

/// Null for the launcher and for options of cukiln itself.
const cli::Command* command_of(const Strings& words) {
  static const cli::Commands commands = cli::all_commands();
  const cli::Command* found = nullptr;
  for (const cli::Command& command : commands) {
    if ((join(words, " ") + " ").starts_with(command.name + " ")) found = &command;
  }
  return found;
}

TEST(Docs, EveryCommandAndOptionExists) {
  for (const auto& [page, language, text] : snippets()) {
    if (language == "toml" || language == "text" || language == "yaml") continue;
    for (const std::string_view line : lines(text)) {
      if (language == "console" && !line.starts_with("$ ")) continue;
      const Strings words = arguments_in(line.substr(0, line.find('#')));
      if (words.empty() || !Pattern("^[a-z]+$").found_in(words[0]) ||
          compile::names_compiler(words[0]))
        continue;
      const cli::Command* command = command_of(words);
      ASSERT_NE(command, nullptr) << page << ": " << line;
      EXPECT_TRUE(command->run || words.size() == 1) << page << ": " << line;
      Strings known = {"-C", "--help"};
      for (const cli::Parameter& parameter : command->parameters)
        known.append_range(split(parameter.name, ','));
      for (std::string word : words) {
        std::erase_if(word, [](char letter) { return letter == '[' || letter == ']'; });
        if (!word.starts_with('-')) continue;
        EXPECT_THAT(known, ::testing::Contains(word)) << page << ": " << line;
      }
    }
  }
}

/// A project with the names that the pages use.
void write_project(const Sandbox& box) {
  box.write("CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.20)\nproject(p CUDA)\nenable_testing()\n"
            "add_executable(app kernel.cu)\nadd_test(app app)\n");
  box.write(
      "kernel.cu",
      "__global__ void k() {}\nint main() { k<<<1, 1>>>(); return cudaDeviceSynchronize(); }\n");
  box.write("Makefile", "all:\n\tnvcc --version\n");
  box.write(".gitignore", "*\n!*.cu\n!CMakeLists.txt\n!cukiln.toml\n");
}

TEST(Docs, TheCommandsRun) {
  SKIP_ON_WINDOWS("a POSIX shell");
  Sandbox box;
  share_toolkits(box);
  write_project(box);
  platform::prepend_path(box.env, "PATH", executable().parent_path());
  box.env["HOME"] = box.home();
  std::set<std::string> done;
  const auto run = [&](const std::string& line, int worst = 0) {
    if (!done.insert(line).second) return;
    const platform::Outcome outcome = box.run({"bash", "-eo", "pipefail", "-c", line});
    EXPECT_TRUE(outcome.status == 0 || outcome.status == worst) << line << "\n" << outcome;
  };

  const std::vector<Snippet> all = snippets();
  const auto first_steps = std::ranges::find_if(
      all, [](const Snippet& s) { return s.text.contains("cukiln init") && s.language == "sh"; });
  ASSERT_EQ(first_steps->page, "README.md");
  run(first_steps->text);
  ASSERT_THAT(box.read(".cukiln/report.html"), HasSubstr("kernel.cu"));

  box.write("cukiln.toml", R"(
matrix = { cuda = 12.8, archs = 90, sets.quick.cuda = 12.8 }
build.saxpy = { kind = "cmake" }
build.kernels = { kind = "command", run = "cp {project}/.cukiln/build/*main*/app {build_dir}", outputs.app = "app" }
build.plugin = { kind = "command", run = "true", inputs = "kernel.cu" }
test.unit = { build = "saxpy" }
test.app = { build = "kernels", run = "{app}" }
)");
  run("git init -q; git add .; git -c user.name=a -c user.email=a@b commit -qm a; git update-ref "
      "refs/remotes/origin/main HEAD; git tag v1.2\n"
      "cukiln build; cp .cukiln/bundles/* .; cp build-kernels* kernels.tar.zst; cp "
      ".cukiln/build/*main*/app .; cp app libkernels.so\n"
      "mkdir -p downloads ~/.local/share/bash-completion/completions ~/.config/fish/completions "
      "~/.zfunc; cp .cukiln/results/* downloads");

  Strings commands;
  for (const cli::Command& command : cli::all_commands()) commands.push_back(command.example);
  for (const auto& [page, language, text] : all) {
    if (&text == &first_steps->text || (language != "sh" && language != "console")) continue;
    for (const std::string_view line : lines(text)) {
      if (language == "sh" || line.starts_with("$ "))
        commands.emplace_back(line.substr(language == "sh" ? 0 : 2));
    }
  }
  // These reach other machines, download, or build at length; the tests of each subject run them.
  const Pattern elsewhere(
      R"(--on |\./dev |examples/|wheel merge|--component|toolkit (remove|lock)|\| *source|cukiln init$)");
  for (const std::string& line : commands) {
    if (command_of(arguments_in(line)) == nullptr || elsewhere.found_in(line)) continue;
    const bool needs_gpu = Pattern(R"(cukiln +(run(?! --here)|test|gate|gpus)\b)").found_in(line);
    run(line, needs_gpu ? 3 : 0);
  }
  EXPECT_GT(done.size(), 30);
}

}  // namespace
}  // namespace cukiln::testing
