// The names of signals.
#pragma once
#include <optional>
#include <string>
#include <string_view>

namespace cukiln::platform {

/// From "SIGSEGV", "segv" or "11".
std::optional<int> signal_number(std::string_view text);
/// "SIGSEGV", or "signal 40" for one with no name.
std::string signal_name(int number);

}  // namespace cukiln::platform
