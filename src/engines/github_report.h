// What GitHub shows of a run: annotations on lines of code, and the summary.
#pragma once
#include <span>

#include "compile/wiring.h"
#include "engines/github_plan.h"

namespace cukiln::engines {

/// The workflow commands for a job that did not pass, from its result and a build's whole `log`.
/// `roots` are folders that stand for the top of the repository in paths.
std::string annotations(const runner::JobResult& result, std::string_view log, bool advisory,
                        const Strings& roots);

/// Markdown, cut to fit GitHub's limit.
std::string step_summary(const plan::Plan& plan, const GithubPlan& handed,
                         std::span<const runner::JobResult> results,
                         const std::map<std::string, compile::Tally>& tallies, Exit exit);

}  // namespace cukiln::engines
