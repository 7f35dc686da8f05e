#include "compile/embed_fatbin.h"

#include <charconv>
#include <cstdint>
#include <fstream>

#include "compile/words.h"

namespace cukiln::compile {
namespace {

constexpr std::string_view kStart = "\".quad ";
constexpr std::string_view kEnd = "\\n\"";

/// Appends the values of a line such as `".quad 0x1,0x2\n"`. Both hosts are little-endian.
bool append_values(std::string_view line, std::string& bytes) {
  if (!line.ends_with(kEnd)) return false;
  line = line.substr(kStart.size(), line.size() - kStart.size() - kEnd.size());
  while (line.starts_with("0x")) {
    std::uint64_t value = 0;
    const auto [end, error] =
        std::from_chars(line.data() + 2, line.data() + line.size(), value, 16);
    if (error != std::errc{}) return false;
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    line.remove_prefix(end - line.data());
    line.remove_prefix(std::min(line.find_first_not_of(", "), line.size()));
  }
  return line.empty();
}

}  // namespace

std::string embed_as_binary(const fs::path& c_file) {
  const std::string binary = c_file.parent_path() / "fatbin.bin";
  if (contains_any(binary, {"\"", "\\", "\n", "?"})) return "";
  std::string before;
  std::string after;
  std::size_t data_lines = 0;
  bool understood = true;
  replace_in_pieces(binary, [&](const Sink& sink) {
    std::ifstream input(c_file);
    std::string bytes;
    for (std::string line; understood && std::getline(input, line);) {
      if (!line.starts_with(kStart)) {
        (data_lines == 0 ? before : after) += line + "\n";
        continue;
      }
      bytes.clear();
      understood = after.empty() && append_values(line, bytes);
      sink(bytes);
      ++data_lines;
    }
    understood &= input.eof();
  });
  if (!understood || data_lines == 0) return "";
  // As many lines as before, since debug information has the line of what follows.
  write_file(c_file, fmt(R"({}".incbin \"{}\"\n"{}{})", before, binary,
                         std::string(data_lines, '\n'), after));
  constexpr std::string_view kArray = " fatbinData[";
  if (const std::size_t at = after.find(kArray); at != kNowhere)
    after.erase(at + kArray.size(), after.find(']', at) - at - kArray.size());
  return before + "\n" + after;
}

}  // namespace cukiln::compile
