// JSON documents. Include this from .cpp files only: the library is slow to compile.
#pragma once
#include <string>
#include <string_view>

#include "base/files.h"
#include "base/json_library.h"

namespace cukiln {

using Json = nlohmann::json;

/// `source` names the text in an error.
Json parse_json(std::string_view text, const std::string& source);
Json read_json(const fs::path& path);
/// Indented, with a final newline. Bytes that are not UTF-8 become U+FFFD.
std::string dump_json(const Json& document);

}  // namespace cukiln
