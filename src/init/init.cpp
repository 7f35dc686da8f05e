#include "init/init.h"

#include <algorithm>
#include <cctype>
#include <ranges>

#include "base/json.h"
#include "config/config.h"
#include "init/sketch.h"

namespace cukiln::init {
namespace {

struct Kind {
  std::string_view name;
  std::string_view title;
  std::string_view files;  ///< A regular expression.
  Sketch (*sketch)(const Project&);
};

// An earlier kind often drives a later one.
constexpr Kind kKinds[] = {
    {"cargo", "Cargo", R"(Cargo\.toml)", sketch_cargo},
    {"python", "Python", R"(pyproject\.toml|setup\.py)", sketch_python},
    {"cmake", "CMake", R"(CMakeLists\.txt)", sketch_cmake},
    {"make", "Make", "GNUmakefile|[Mm]akefile", sketch_make},
};

struct Candidate {
  const Kind* kind;
  std::string dir;  ///< Empty, or with a final "/".
  int doubt = 0;
};

/// A pyproject.toml may hold only a linter's settings, and a Makefile only make the documents.
int doubt_about(const Project& project, const Kind& kind, const std::string& dir) {
  std::string text;
  for (const std::string& file : project.files(fmt("^([^/]+/)?({})$", kind.files))) {
    if (file.substr(0, file.find('/') + 1) == dir) text += without_comments(project.read(file));
  }
  if (kind.name == "python" && !fits(text, R"(\[(build-system|project)\]|setup\s*\()")) return 4;
  if (fits(dir, "(?i)^(docs?|examples?|samples?|tests?|bench.*)/")) return 3;
  const bool leads = kind.name == "cargo" || kind.name == "cmake";
  const bool is_native =
      fits(text, kind.name == "python" ? R"((?i)nvcc|cmake|scikit.build|meson|extension|\.cu\b)"
                                       : "(?i)nvcc|cuda");
  return dir.empty() ? (leads || is_native ? 0 : 2) : (is_native ? 1 : 3);
}

std::vector<Candidate> candidates_in(const Project& project, const std::string& wanted) {
  std::vector<Candidate> found;
  for (const Kind& kind : kKinds) {
    if (!wanted.empty() && wanted != kind.name) continue;
    std::set<std::string> dirs;
    for (const std::string& file : project.files(fmt("^([^/]+/)?({})$", kind.files))) {
      dirs.insert(file.substr(0, file.find('/') + 1));
    }
    for (const std::string& dir : dirs)
      found.push_back({&kind, dir, doubt_about(project, kind, dir)});
  }
  std::erase_if(found, [](const Candidate& candidate) { return candidate.doubt > 3; });
  std::ranges::stable_sort(found, {}, &Candidate::doubt);
  return found;
}

std::string table(const std::string& title, Keys keys, const std::string& dir) {
  if (!dir.empty())
    keys.insert(keys.begin() + 1, {"dir", toml_text(dir.substr(0, dir.size() - 1))});
  std::string text = fmt("[{}]\n", title);
  for (const auto& [key, value] : keys) text += fmt("{} = {}\n", key, value);
  return text;
}

std::string toml_outputs(const Strings& paths) {
  std::map<std::string, std::string> by_name;
  for (const std::string& path : paths) by_name.emplace(name_from(path), path);
  Strings entries;
  for (const auto& [name, path] : by_name) entries.push_back(name + " = " + toml_text(path));
  return "{ " + join(entries, ", ") + " }";
}

std::string job_tables(Sketch& sketch, const std::string& dir) {
  if (!sketch.outputs.empty()) sketch.build.emplace_back("outputs", toml_outputs(sketch.outputs));
  std::string text = table("build.main", sketch.build, dir);
  for (std::string& file : sketch.test_files) file.insert(0, dir);
  for (auto& [name, keys] : sketch.tests) {
    const bool has_command = std::ranges::contains(keys | std::views::keys, "run");
    keys.insert(keys.begin(), {"build", toml_text("main")});
    if (!sketch.test_files.empty()) keys.emplace_back("files", toml_list(sketch.test_files));
    text += "\n" + table("test." + name, keys, has_command ? dir : "");
  }
  if (!sketch.tests.empty()) return text;
  sketch.notes.emplace_back(
      "no tests were found, so it only builds; the file shows how to add one");
  const auto program = std::ranges::find_if(sketch.outputs, [](const std::string& path) {
    return fs::path(path).extension().empty() || path.ends_with(".exe");
  });
  const bool is_known = program != sketch.outputs.end();
  return text + fmt("\n# A test is any command that exits 0, such as a program in `outputs`:\n"
                    "# [test.smoke]\n# build = \"main\"\n# run = \"{{{}}}\"\n",
                    is_known ? name_from(*program) : "NAME");
}

Strings missing_submodules(const Project& project) {
  Strings missing;
  const std::string modules = project.read(".gitmodules");
  for (const std::string_view line : lines(modules)) {
    if (!trim(line).starts_with("path")) continue;
    const std::string path(trim(line.substr(line.find('=') + 1)));
    std::error_code absent;
    if (fs::is_empty(project.folder() / path, absent)) missing.push_back(path);
  }
  return missing;
}

}  // namespace

std::string toml_text(std::string_view text) {
  const bool literal =
      text.find_first_of("\"\\") != text.npos && !fits(text, R"(['\x00-\x1F\x7F])");
  // TOML reads JSON's strings.
  return literal ? fmt("'{}'", text) : std::string(trim(dump_json(text)));
}

std::string toml_list(const Strings& texts) {
  return "[" + join(texts | std::views::transform(toml_text) | std::ranges::to<Strings>(), ", ") +
         "]";
}

std::string name_from(const std::string& path) {
  std::string name = path.ends_with(".exe") ? path.substr(0, path.size() - 4) : path;
  name.erase(0, name.size() - std::min<std::size_t>(name.size(), 60));
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return name;
}

Strings kinds() {
  return {std::from_range,
          kKinds | std::views::transform([](const Kind& kind) { return std::string(kind.name); })};
}

Proposal propose(const fs::path& folder, const std::string& kind, const Machine& machine) {
  if (!kind.empty() && !std::ranges::contains(kinds(), kind)) {
    config::reject("", fmt("`{}` is not a kind of project", kind), config::suggest(kind, kinds()));
  }
  const Project top(folder);
  const std::vector<Candidate> candidates = candidates_in(top, kind);
  if (candidates.empty()) {
    config::reject("",
                   fmt("there is no {} project in {}",
                       kind.empty() ? "CMake, Cargo, Python or Make" : kind, folder.string()),
                   fmt("name the project's folder with -C, or write {} with [build.main], "
                       "`kind = \"command\"` and `run = \"nvcc …\"`",
                       config::kFileName));
  }
  const Candidate& chosen = candidates.front();
  const Project project = chosen.dir.empty() ? top : Project(folder / chosen.dir);
  Sketch sketch = chosen.kind->sketch(project);
  std::string text = toolkit_tables(project, sketch, machine);
  text += job_tables(sketch, chosen.dir);
  for (const Candidate& other : candidates) {
    if (other.kind == chosen.kind || other.dir != chosen.dir) continue;
    sketch.notes.push_back(fmt("it is a {} project too: `--kind {}` builds it so",
                               other.kind->title, other.kind->name));
  }
  if (const Strings missing = missing_submodules(top); !missing.empty()) {
    sketch.notes.push_back(
        fmt("these submodules are empty: {}; run `git submodule update --init --recursive`",
            join(missing, ", ")));
  }
  return {fmt("a {} project{}", chosen.kind->title, chosen.dir.empty() ? "" : " in " + chosen.dir),
          std::move(text), std::move(sketch.notes)};
}

}  // namespace cukiln::init
