// `--since`: leaving out the jobs that a change cannot affect.
#pragma once
#include <map>
#include <string>

#include "changes/records.h"
#include "plan/plan.h"

namespace cukiln::changes {

struct Narrowing {
  Digest base;                            ///< The key of the merge base's records.
  std::map<std::string, double> skipped;  ///< Id → the seconds that it last took.
  std::map<std::string, Digest> stored;  ///< Skipped builds whose bundle a test needs, and its key.
};

/// Clears `run` of each job that can be skipped, and gives every job a reason.
Narrowing narrow(const config::Config& config, plan::Plan& plan, const std::string& ref);

/// Returns the current states of the inputs of the skipped jobs that are not sources.
project::InputStates list_skipped_inputs(const config::Config& config, const Narrowing& narrowing);

}  // namespace cukiln::changes
