#include "base/json.h"

#include "base/error.h"
#include "base/text.h"

namespace cukiln {
namespace {

constexpr int kMostDepth = 256;

/// The library reads any depth, but runs out of stack when it copies or prints the value.
bool is_too_deep(std::string_view text) {
  int depth = 0;
  bool quoted = false;
  for (std::size_t at = 0; at < text.size() && depth <= kMostDepth; ++at) {
    const char c = text[at];
    quoted ^= c == '"';
    if (c == '\\') ++at;
    if (!quoted) depth += c == '[' || c == '{' ? 1 : c == ']' || c == '}' ? -1 : 0;
  }
  return depth > kMostDepth;
}

}  // namespace

Json parse_json(std::string_view text, const std::string& source) {
  if (is_too_deep(text)) throw Error(fmt("{} nests over {} deep", source, kMostDepth));
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    throw Error({.message = source + " is not valid JSON", .cause = error.what()});
  }
}

Json read_json(const fs::path& path) { return parse_json(read_file(path), path.string()); }

std::string dump_json(const Json& document) {
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace cukiln
