// Users' text in XML and HTML.
#pragma once
#include <string>
#include <string_view>

namespace cukiln::report {

/// Text that stays text in an element or a quoted attribute, whatever bytes a test printed. It
/// loses terminal colours and control characters.
std::string escaped(std::string_view bytes);

}  // namespace cukiln::report
