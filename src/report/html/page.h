// A run as one HTML page that loads nothing else.
#pragma once
#include <string>

#include "report/run.h"

namespace cukiln::report {

std::string to_html(const Run& run);

}  // namespace cukiln::report
