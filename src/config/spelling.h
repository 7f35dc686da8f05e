// Making sense of what people type.
#pragma once
#include <optional>
#include <string>
#include <string_view>

#include "base/text.h"

namespace cukiln::config {

/// The one of `known` that `typed` is probably a slip for.
std::optional<std::string> nearest(std::string_view typed, const Strings& known);
/// From "90", "90s", "10 min" or "1h30m".
std::optional<double> parse_seconds(std::string_view typed);

}  // namespace cukiln::config
