#include "config/build.h"

#include <algorithm>

#include "base/files.h"
#include "cuda/version.h"

namespace cukiln::config {
namespace {

void reject_keys_of_other_kinds(const Table& table, const std::string& kind) {
  static const std::map<std::string, Strings> kinds_by_key = {
      {"run", {"command"}},
      {"args", {"cmake", "cargo", "wheel"}},
      {"rust", {"cargo"}},
      {"builder", {"wheel"}},
      {"requirements", {"wheel"}},
      {"sdist", {"wheel"}},
      {"twine", {"wheel"}},
      {"prebuilt", {"wheel", "command"}},
      {"merge", {"wheel", "command"}},
      {"package", {"wheel", "command"}},
      {"targets", {"cmake"}},
  };
  for (const auto& [key, kinds] : kinds_by_key) {
    if (table.type(key) == Table::Type::kMissing || std::ranges::contains(kinds, kind)) continue;
    table.fail(key, fmt("a `{}` build takes no `{}`", kind, key), "remove it, or change `kind`",
               fmt("`{}` is for builds of kind {}", key, join(kinds, ", ")));
  }
}

}  // namespace

void read_job_table(Table& table, JobTable& job) {
  job.name = table.name();
  job.place = table.place();
  job.definition = table.canonical();
  job.matrix = read_matrix(table);
  const std::string dir = table.text("dir", "The folder where commands run").value_or(".");
  job.dir = fs::path(replace_all(dir, "\\", "/")).lexically_normal().generic_string();
  if (job.dir.empty()) job.dir = ".";
  job.env = table.platform_variables("env", "Environment variables");
  job.setup = table.platform_texts("setup", "Shell commands that run first");
  job.tools = table.platform_texts("tools", "Programs to put on PATH, such as \"cmake@3.24\"");
}

Build read_build(Table& table) {
  Build build;
  read_job_table(table, build);
  build.kind = table.choice("kind", "What drives the build", {"cmake", "cargo", "wheel", "command"})
                   .value_or("");
  build.run = table.platform_text("run", "The shell command of a `command` build");
  build.args = table.platform_texts("args", "Arguments for the build tool");
  build.needs = table.values("needs", "Builds that come first, for the same platform and CUDA");
  build.outputs = table.platform_variables("outputs", "Files that the build must make, by name");
  build.inputs = table.texts("inputs", "Patterns for further files that the build reads");
  for (const std::string& pattern : build.inputs) {
    if (!pattern.starts_with('!')) continue;
    table.fail("inputs",
               fmt("`{}` cannot be a pattern of `inputs`, which has no negation", pattern),
               "list the directories or files that the build reads");
  }
  build.targets = table.texts("targets", "The CMake targets to build, in place of all");
  build.rust = table.text("rust", "The Rust toolchain, such as \"1.85\"").value_or("");
  build.builder =
      table.choice("builder", "What makes the wheel", {"build", "cibuildwheel"}).value_or("build");
  build.requirements = table.platform_texts(
      "requirements", "Python packages that the build needs and does not declare");
  build.sdist = table.flag("sdist", "Also build an sdist, and install it").value_or(false);
  build.twine = table.flag("twine", "Check the wheel with twine").value_or(true);
  build.prebuilt =
      table.variables("prebuilt", "By CUDA version, earlier bundles that stand in for the build");
  build.merge = table.flag("merge", "Make one wheel from all CUDA majors").value_or(false);
  build.package = table.text("package", "The package that a merge splits").value_or("");
  for (const auto& [version, pattern] : build.prebuilt) {
    if (cuda::Version::parse(version)) continue;
    table.fail("prebuilt", fmt("`{}` is not a CUDA version", version),
               R"(write it as `prebuilt = { 12 = "previous/*.tar.zst" }`)");
  }
  table.require("kind", R"(add `kind = "cmake"`, or "cargo", "wheel" or "command")");
  if (build.kind == "command" && build.run.empty()) {
    table.missing("run", R"(add the command that builds, such as `run = "make"`)");
  }
  reject_keys_of_other_kinds(table, build.kind);
  if (build.builder == "cibuildwheel" && !build.requirements.empty()) {
    table.fail("requirements", "cibuildwheel takes no `requirements`",
               "name them in pyproject.toml, under [build-system]");
  }
  return build;
}

Check read_check(Table& table) {
  Check check;
  read_job_table(table, check);
  check.run = table.platform_text("run", "The shell command, which passes by exiting 0");
  table.require("run", R"(add a command, such as `run = "ruff check ."`)");
  return check;
}

}  // namespace cukiln::config
