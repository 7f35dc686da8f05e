// What the parts of the planner share. Each adds its kind of job to the plan.
#pragma once
#include <map>
#include <string>

#include "plan/cells.h"
#include "plan/plan.h"

namespace cukiln::plan {

/// Throws if there would be more jobs than a plan may have.
void check_job_count(std::size_t count, const std::string& place);

struct Draft {
  const config::Config& config;
  const Options& options;
  std::vector<Job> jobs;
  std::map<std::string, int> ids;  ///< In lower case, with how many jobs wanted each.
  std::map<std::string, std::vector<std::size_t>> builds;  ///< Places in `jobs`, by name.
  std::size_t links = 0;                                   ///< The `needs` of all jobs.
  std::map<std::string, std::string> merged_into;          ///< From a build's id to its merge's.

  /// The job of a cell, with no id yet.
  [[nodiscard]] Job job_for(Kind kind, const std::string& name, const Cell& cell) const;
  /// Gives the job its id, and returns that. Throws if the plan grows past its limits.
  std::string add(Job job, const config::JobTable& table);
  [[nodiscard]] std::vector<Job> builds_of(const std::string& name) const;
};

/// What a selector can name: the job's axes, and "job", "kind", "mode" and "runner".
config::Variables selectable(const Job& job);
/// Marks the job as not run if NVIDIA does not make its CUDA version for its platform.
void check_availability(Job& job);

void add_builds(Draft& draft);
void add_tests(Draft& draft, const config::Test& test);

}  // namespace cukiln::plan
