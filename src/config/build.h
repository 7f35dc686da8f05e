// [build.NAME] and [check.NAME], and what the tables of all jobs share.
#pragma once
#include <string>

#include "config/matrix.h"
#include "config/table.h"

namespace cukiln::config {

struct JobTable {
  std::string name;
  std::string place;
  std::string definition;  ///< Table::canonical.
  Matrix matrix;           ///< Only the planner reads it; a plan::Job holds the outcome.
  std::string dir;         ///< Relative, with forward slashes; "." by default.
  PerPlatform<Variables> env;
  PerPlatform<Strings> setup;  ///< Shell commands.
  PerPlatform<Strings> tools;  ///< For toolkit::ensure_tools.
};

struct Build : JobTable {
  std::string kind;
  PerPlatform<std::string> run;
  PerPlatform<Strings> args;
  Values needs;  ///< Names of other builds.
  PerPlatform<Variables> outputs;
  Strings inputs;       ///< Patterns for sources that git ignores, or that lie outside the project.
  Strings targets;      ///< Of a CMake build; empty for all.
  std::string rust;     ///< The toolchain of a Cargo build; empty leaves the choice to rustup.
  std::string builder;  ///< Of a wheel: "build" or "cibuildwheel".
  PerPlatform<Strings> requirements;  ///< What building a wheel needs and does not declare.
  bool sdist = false;
  bool twine = true;
  Variables prebuilt;   ///< CUDA version → pattern for bundles whose wheels stand in for the build.
  std::string package;  ///< The package that a merge splits by CUDA major; empty for all.
  bool merge = false;   ///< Plans a merge job over each platform's CUDA majors.
};

struct Check : JobTable {
  PerPlatform<std::string> run;
};

void read_job_table(Table& table, JobTable& job);
Build read_build(Table& table);
Check read_check(Table& table);

}  // namespace cukiln::config
