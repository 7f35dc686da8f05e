// Reading the JUnit XML that a test command wrote.
#pragma once
#include <string>
#include <vector>

#include "runner/results.h"

namespace cukiln::runner {

/// Throws if the text is not a whole report. A suite adds a failed case if it counts more tests
/// than it shows, counts failures and shows none, or has an error of its own. Messages and output
/// are not truncated.
std::vector<CaseResult> read_junit(std::string bytes);

}  // namespace cukiln::runner
