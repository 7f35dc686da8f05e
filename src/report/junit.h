// Results as JUnit XML.
#pragma once
#include <span>
#include <string>

#include "runner/results.h"

namespace cukiln::report {

/// One suite per job. A job with no cases, or one that failed for a reason that no case shows,
/// gets a case of its own, so the report is never greener than the results.
std::string to_junit(std::span<const runner::JobResult> results);

}  // namespace cukiln::report
