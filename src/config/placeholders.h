// `{name}` in commands, arguments and variables. Unknown names and `${name}` stay as typed.
#pragma once
#include <string>
#include <string_view>

#include "config/table.h"

namespace cukiln::config {

/// For text that no shell reads.
std::string fill_in(std::string_view text, const Variables& values);
/// For a shell script. Each value stays one literal word, also between the script's own quotes.
std::string fill_in_script(std::string_view script, const Variables& values);

}  // namespace cukiln::config
