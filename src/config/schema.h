// The JSON schema of cukiln.toml, for editors.
#pragma once
#include <string>

namespace cukiln::config {

/// Made from what the readers of the file declare. It takes every file that they take, and leaves
/// to them the rules that span several keys.
std::string json_schema();

}  // namespace cukiln::config
