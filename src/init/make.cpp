// A Makefile. Its variables are read from its text, and its commands from a dry run.
#include <algorithm>

#include "base/quoting.h"
#include "init/sketch.h"
#include "platform/process.h"

namespace cukiln::init {
namespace {

/// What to set on make's command line, so that the build takes the job's toolkit and archs.
struct Overrides {
  std::map<std::string, std::string> values;
  bool archs = false;

  /// Returns whether the line assigns one of them.
  bool take(std::string_view line) {
    const std::size_t equals = line.find('=');
    Strings left = words_of(line.substr(0, equals), " \t:?+!");
    std::erase(left, "export");
    if (equals == line.npos || left.size() != 1 || !fits(left[0], R"(\A\w+\z)")) return false;
    const std::string& name = left[0];
    const std::string_view value = trim(line.substr(equals + 1));
    if (fits(value,
             R"(\A(\S*/bin/nvcc|\$\(shell (which|command -v) nvcc[^)]*\))( -ccbin \S+)?\z)")) {
      values[name] = "nvcc";
    } else if (fits(value, R"(\A/(usr/local|opt)/cuda[-0-9.]*/?\z)")) {
      values[name] = "{cuda_root}";
    } else if (fits(value,
                    R"(\A((-gencode|--generate-code|-arch|--gpu-architecture)[ =]+\S+\s*)+\z)") &&
               !fits(name, R"((?i)\A(nv|nvcc|cuda|cu|c|cxx)_?flags\z)")) {
      // Makefiles often join one such variable for each architecture.
      values.try_emplace(name, std::exchange(archs, true) ? ""
                               : kWindows                 ? "\"$env:CUKILN_GENCODE\""
                                                          : "\"$CUKILN_GENCODE\"");
    } else {
      return false;
    }
    return true;
  }
};

struct DryRun {
  Strings products;  ///< What compilers and linkers would write, less objects.
  Strings commands;  ///< The others.
  bool ok = false;
};

DryRun dry_run(const Project& project, const std::string& makefile, Strings words) {
  if (!platform::find_program("make")) return {};
  platform::Environment env = platform::environment();
  env["LC_ALL"] = "C";
  // Despite -n, -B would really remake every included file, such as a config.mk that its owner has
  // edited. It spares them in a make that has restarted.
  env["MAKE_RESTARTS"] = "1";
  words.insert_range(words.begin(), Strings{"make", "-nBw", "-o", makefile});
  if (!kWindows) words.emplace_back("MAKE=env MAKE_RESTARTS=1 make");
  const platform::Outcome outcome = platform::run(
      {.argv = words, .env = env, .dir = project.folder(), .timeout = std::chrono::seconds(20)});
  DryRun run{.ok = outcome.ok()};
  const fs::path top = fs::canonical(project.folder());
  std::vector<fs::path> folders = {top};
  const std::string script = replace_all(outcome.out, "\\\n", " ");
  for (const std::string_view line : lines(script)) {
    words = words_of(line);
    if (words.empty() || words[0].starts_with('#')) continue;
    if (fits(line, R"(\A\S*make\S*: )")) {
      const Strings quoted = words_of(line, "`'");
      if (line.contains(": Entering") && quoted.size() > 1) folders.emplace_back(quoted[1]);
      if (line.contains(": Leaving") && folders.size() > 1) folders.pop_back();
      continue;
    }
    const auto output = std::ranges::find(words, "-o");
    const bool compiles =
        fits(line, R"(\A(\w+=\S*\s+)*(\S*/)?(ccache )?(nvcc|g?cc|[gc]\+\+|clang))");
    if (!compiles) {
      run.commands.emplace_back(trim(line));
    } else if (words.end() - output > 1 && !fits(output[1], R"(\.(o|obj|d|a)\z|[^\w./+-])")) {
      const fs::path path = folders.back() / output[1];
      const std::string name = path.lexically_normal().lexically_relative(top).generic_string();
      if (is_within(path, top) && !std::ranges::contains(run.products, name))
        run.products.push_back(name);
    }
  }
  return run;
}

/// `make test` builds and runs at once, and those happen on different machines here. So its
/// programs join the build, and the commands that start them become the test.
void take_test_target(const Project& project, const DryRun& run, Sketch& sketch) {
  Strings script;
  for (const std::string& command : run.commands) {
    bool starts_test = false;
    Strings files;
    for (const std::string& word : words_of(command, " \t;&|<>\"'()")) {
      const std::string path = word.starts_with("./") ? word.substr(2) : word;
      if (project.has(path) && !std::ranges::contains(run.products, path)) files.push_back(path);
      starts_test |=
          std::ranges::contains(run.products, path) || fits(path, R"((?i)test.*\.(sh|py)\z)");
    }
    if (!starts_test ||
        fits(command, R"(\A(echo|rm|mkdir|cp|mv|ln|strip|chmod|\S*make)\b|MAKE_RESTARTS)"))
      continue;
    script.push_back(command);
    sketch.test_files.append_range(files);
  }
  if (!script.empty()) sketch.tests["unit"] = {{"run", toml_text(join(script, "\n"))}};
}

/// The first rule's target, which make builds when it is given none.
std::string default_goal(const std::string& rules) {
  for (const std::string_view line : lines(rules)) {
    if (fits(line, R"(\A\w[\w./-]*[ \t]*:(?![:=]))")) return words_of(line, " \t:")[0];
  }
  return "all";
}

}  // namespace

Sketch sketch_make(const Project& project) {
  const std::string makefile = project.files("^(GNUmakefile|[Mm]akefile)$").at(0);
  Sketch sketch{.build = {{"kind", toml_text("command")}}};
  sketch.rules =
      replace_all(without_comments(project.read_all(R"(^(GNUmakefile|[Mm]akefile[.\w]*|.*\.mk)$)")),
                  "\\\n", " ");
  Overrides overrides;
  int depth = 0;
  for (const std::string_view line : lines(sketch.rules)) {
    if (starts_with_any(trim(line), {"ifeq", "ifneq", "ifdef", "ifndef"})) ++depth;
    if (!overrides.take(line) && depth == 0) sketch.sure_rules.append(line).append("\n");
    if (trim(line) == "endif") --depth;
  }
  sketch.takes_archs = overrides.archs;
  std::string command = "make -j{jobs}";
  Strings settings;
  for (const auto& [name, value] : overrides.values) {
    command += fmt(" {}={}", name, value);
    if (value == "nvcc") settings.push_back(name + "=nvcc");
  }

  Strings outputs = dry_run(project, makefile, settings).products;
  Strings goals;
  for (const std::string target : {"test", "check", "tests"}) {
    if (!sketch.tests.empty() || !fits(sketch.rules, "^" + target + R"([ \t]*:(?!=))")) continue;
    Strings words = settings;
    words.push_back(target);
    const Strings products = dry_run(project, makefile, words).products;
    // With its programs taken as made, only its own commands are left.
    for (const std::string& product : products) words.append_range(Strings{"-o", product});
    DryRun run = dry_run(project, makefile, words);
    run.products = products;
    if (run.ok) take_test_target(project, run, sketch);
    for (const std::string& product : products) {
      if (sketch.tests.empty() || std::ranges::contains(outputs, product)) continue;
      goals.push_back(product);
      outputs.push_back(product);
    }
  }
  if (!goals.empty()) command += fmt(" {} {}", default_goal(sketch.rules), join(goals, " "));
  if (sketch.tests.empty()) {
    for (const std::string& output : outputs) {
      if (!is_test_name(fs::path(output).filename().string())) continue;
      sketch.tests[name_from(output)] = {{"run", toml_text("{" + name_from(output) + "}")}};
    }
  }
  sketch.build.emplace_back("run", toml_text(command));
  if (outputs.size() <= 8 || !sketch.tests.empty()) sketch.outputs = outputs;
  return sketch;
}

}  // namespace cukiln::init
