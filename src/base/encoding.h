// Text files as editors and Windows save them.
#pragma once
#include <optional>
#include <string>

namespace cukiln {

/// UTF-8 with no byte order mark, and with LF for every line end. Nothing if a mark says UTF-16,
/// as Windows PowerShell writes when output is redirected, and the rest is not.
std::optional<std::string> plain_text(std::string bytes);

}  // namespace cukiln
