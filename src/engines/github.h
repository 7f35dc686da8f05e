// GitHub Actions: the workflow file, and the steps of it that cukiln performs.
#pragma once
#include <string>

#include "engines/batches.h"

namespace cukiln::engines {

/// The workflow's first line.
inline constexpr std::string_view kWorkflowMark = "# Written by `cukiln github`";

/// `folder` leads from the top of the repository to the project.
std::string github_workflow(const config::Config& config, const std::string& folder);

/// "plan", "build", "select", "test" or "gate". Each takes all else from the runner's environment.
Exit run_github_step(const std::string& step);

/// The labels of the machine for a job, with `{run_id}` and its like still in them.
Strings github_labels(const config::Config& config, const plan::Job& job);
/// With `{run_id}`, `{run_number}` and `{run_attempt}`, in that order, replaced by `fill(index)`.
std::string fill_label(std::string label, const std::function<std::string(int, const char*)>& fill);

}  // namespace cukiln::engines
