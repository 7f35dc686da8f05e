// A Python package: its wheel, and its tests under pytest.
#include <algorithm>

#include "config/document.h"
#include "init/sketch.h"

namespace cukiln::init {
namespace {

/// Only well-known modules: a guess at a package's name could install a stranger's code.
const std::map<std::string, std::string, std::less<>> kPackages = {
    {"Cython", "cython"},         {"distutils", "setuptools"},
    {"setuptools", "setuptools"}, {"cffi", "cffi"},
    {"hypothesis", "hypothesis"}, {"numba", "numba"},
    {"numpy", "numpy"},           {"packaging", "packaging"},
    {"pandas", "pandas"},         {"pybind11", "pybind11"},
    {"pywt", "pywavelets"},       {"scipy", "scipy"},
    {"skbuild", "scikit-build"},  {"sklearn", "scikit-learn"},
    {"torch", "torch"},           {"yaml", "pyyaml"}};

std::set<std::string> imported_packages(const std::string& code) {
  std::set<std::string> packages;
  for (const std::string_view line : lines(code)) {
    const Strings words = words_of(line, " \t.,;");
    if (words.size() < 2 || (words[0] != "import" && words[0] != "from")) continue;
    if (kPackages.contains(words[1])) packages.insert(kPackages.at(words[1]));
  }
  return packages;
}

/// The texts of the list at a path of keys.
Strings list_at(const config::Node& top, std::initializer_list<std::string_view> path) {
  const config::Node* node = &top;
  for (const std::string_view key : path) {
    const auto found = std::ranges::find(node->children, key, &config::Node::key);
    if (found == node->children.end()) return {};
    node = &*found;
  }
  Strings texts;
  for (const config::Node& item : node->children) {
    if (item.kind == config::Node::Kind::kText) texts.push_back(item.text);
  }
  return texts;
}

Strings not_among(const std::set<std::string>& packages, const Strings& declared) {
  Strings missing;
  for (const std::string& package : packages) {
    if (!fits(join(declared, "\n"), "(?i)^" + package + R"((?![\w-]))")) missing.push_back(package);
  }
  return missing;
}

Strings declared_for_tests(const Project& project, const config::Node& settings) {
  for (const char* name : {"test", "tests", "testing"}) {
    Strings found = list_at(settings, {"project", "optional-dependencies", name});
    found.append_range(list_at(settings, {"dependency-groups", name}));
    if (!found.empty()) return found;
  }
  return project.files(R"(^(requirements[-_/]tests?|tests?[-_/]requirements)\.txt$)");
}

void add_tests(const Project& project, const config::Node& settings, Sketch& sketch) {
  std::set<std::string> places;
  std::string code;
  for (const std::string& file : project.files(R"((^|/)(test_\w+|\w+_test|tests?)\.py$)")) {
    if (fits(file, "^(build|demos?|docs?|examples?|bench[^/]*)/")) continue;
    // Its outermost folder of tests, or else the file alone.
    std::string place;
    for (const std::string& part : split(file, '/')) {
      place += (place.empty() ? "" : "/") + part;
      if (part == "test" || part == "tests" || part == "testing") break;
    }
    places.insert(place);
  }
  if (places.empty()) return;
  for (const std::string& file : project.files(R"(\.py$)")) {
    const auto holds = [&](const std::string& place) { return is_within(file, place); };
    if (std::ranges::any_of(places, holds)) code += project.read(file) + "\n";
  }
  for (const std::string& place : places) {
    sketch.test_files.push_back(place.ends_with(".py") ? place : place + "/**");
  }
  sketch.test_files.append_range(project.files(R"(^(conftest\.py|pytest\.ini)$)"));
  if (project.read("pyproject.toml").contains("[tool.pytest")) {
    sketch.test_files.emplace_back("pyproject.toml");
  }
  Strings requirements = declared_for_tests(project, settings);
  Strings declared = list_at(settings, {"project", "dependencies"});
  declared.append_range(requirements);
  std::set<std::string> packages = imported_packages(code);
  // An extension of PyTorch loads only beside it.
  if (imported_packages(project.read("setup.py")).contains("torch")) packages.insert("torch");
  packages.insert("pytest");
  requirements.append_range(not_among(packages, declared));
  sketch.tests["unit"] = {
      {"run", toml_text("pytest " + shell_join(Strings(places.begin(), places.end())))},
      {"requirements", toml_list(requirements)}};
}

}  // namespace

Sketch sketch_python(const Project& project) {
  Sketch sketch{.build = {{"kind", toml_text("wheel")}}};
  const config::Node settings =
      config::parse_document(project.read("pyproject.toml"), "pyproject.toml");
  const std::string script = without_comments(project.read("setup.py"));
  Strings declared = list_at(settings, {"build-system", "requires"});
  declared.emplace_back("setuptools");
  const Strings undeclared = not_among(imported_packages(script), declared);
  if (!undeclared.empty()) {
    sketch.build.emplace_back("requirements", toml_list(undeclared) + "  # setup.py imports them");
  }
  const std::string cmake = without_comments(project.read_all(R"((^|/)CMakeLists\.txt$)"));
  sketch.rules = script + cmake;
  sketch.sure_rules = script;
  sketch.needs_toolkit = !project.files(R"(\.cu$)").empty() ||
                         fits(sketch.rules + project.read("meson.build"),
                              "(?i)nvcc|cuda_?(home|path|toolkit|extension)|cudart");
  sketch.takes_archs = !cmake.empty() || script.contains("CUDAExtension");
  add_tests(project, settings, sketch);
  return sketch;
}

}  // namespace cukiln::init
