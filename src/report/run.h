// A whole run, put together from its result files.
#pragma once
#include <optional>
#include <set>
#include <vector>

#include "plan/plan.h"
#include "runner/results.h"

namespace cukiln::report {

struct Run {
  std::string project;  ///< Its folder's name; empty if there is none.
  plan::Plan plan;      ///< With no config, what the results' ids tell of their jobs.
  std::vector<runner::JobResult> results;  ///< For each job that should have one.
  std::set<std::string> skipped;           ///< The jobs that `--since` left out.
  bool stale = false;                      ///< The project has changed since.
  Strings notices;                         ///< What a reader must know to trust the verdict.
};

/// From result files, and folders with some at any depth. They are held against the project's plan
/// if they are of its jobs. Throws if there is no result.
Run load_run(const std::vector<fs::path>& places, const std::optional<config::Config>& config,
             const std::string& set);

}  // namespace cukiln::report
