// A TOML file as plain values that remember their line, so that one file compiles the parser.
#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace cukiln::config {

struct Node {
  enum class Kind { kText, kNumber, kBoolean, kList, kTable };

  Kind kind = Kind::kTable;
  std::string key;                      ///< In a table.
  std::string text;                     ///< A number is spelled as it was typed.
  std::optional<std::int64_t> integer;  ///< Also for hexadecimal, and with underscores.
  std::uint32_t line = 1;
  std::vector<Node> children;  ///< In the order of the file.
};

/// Takes UTF-8 or, with a byte order mark, UTF-16. Throws with Exit::kUsage and FILE:LINE.
Node parse_document(std::string text, const std::string& file);

}  // namespace cukiln::config
