#include "build/cmake/tool_translation.h"

#include <algorithm>
#include <array>
#include <limits>
#include <map>

#include "platform/os.h"

namespace cukiln::build {
namespace {

/// Unlike cp, CMake creates the destination's parents, replaces a read-only file, keeps the mode
/// and accepts a copy of a file onto itself.
constexpr const char* kCopyScript = R"sh(for last; do :; done
[ $# -eq 2 ] || [ -d "$last" ] || exit 1
status=0
while [ $# -gt 1 ]; do
  if [ -d "$last" ]; then to=$last/$(basename "$1"); else to=$last; fi
  if [ -d "$1" ]; then mkdir -p "$last"
  elif ! [ "$1" -ef "$to" ]; then
    mkdir -p "$(dirname "$to")" && cp --remove-destination --preserve=mode "$1" "$to"
  fi || status=1
  shift
done
exit $status)sh";

constexpr std::size_t kUnlimited = std::numeric_limits<std::size_t>::max();

struct Translation {
  Strings command;
  std::size_t min_operand_count = 1;
  std::size_t max_operand_count = kUnlimited;
  Strings options;  ///< Those that both commands take, before the operands.
  bool has_same_output = false;
};

Strings make_sh_command(const char* script) { return {"sh", "-c", script, "sh"}; }

const std::map<std::string, Translation>& get_translations() {
  static const std::map<std::string, Translation> translations = {
      {"cat", {.command = {"cat"}, .has_same_output = true}},
      {"compare_files",
       {.command = make_sh_command(R"(cmp "$@" || exit 1)"),
        .min_operand_count = 2,
        .max_operand_count = 2}},
      {"copy", {.command = make_sh_command(kCopyScript), .min_operand_count = 2}},
      {"echo", {.command = {"echo"}, .min_operand_count = 0, .has_same_output = true}},
      {"false", {.command = {"false"}, .min_operand_count = 0, .has_same_output = true}},
      {"make_directory", {.command = {"mkdir", "-p"}}},
      {"remove", {.command = {"rm", "-f"}}},
      {"remove_directory",
       {.command =
            make_sh_command(R"(for path; do [ ! -d "$path" ] || rm -rf "$path" || exit; done)")}},
      {"rm", {.command = {"rm"}, .options = {"-f", "-r", "-R", "-rf", "-Rf"}}},
      {"sleep", {.command = {"sleep"}, .has_same_output = true}},
      {"touch", {.command = {"touch"}}},
      {"true", {.command = {"true"}, .min_operand_count = 0, .has_same_output = true}}};
  return translations;
}

}  // namespace

std::optional<Strings> translate_cmake_tool(const std::string& tool, const Strings& arguments,
                                            const Json& properties) {
  const auto entry = get_translations().find(tool);
  if (kWindows || entry == get_translations().end()) return std::nullopt;
  const Translation& translation = entry->second;
  const bool matches_output = std::ranges::any_of(
      std::array{"PASS_REGULAR_EXPRESSION", "FAIL_REGULAR_EXPRESSION", "SKIP_REGULAR_EXPRESSION"},
      [&](const char* name) { return properties.contains(name); });
  if (matches_output && !translation.has_same_output) return std::nullopt;

  const std::span operands(std::ranges::find_if(arguments,
                                                [&](const std::string& argument) {
                                                  return !std::ranges::contains(translation.options,
                                                                                argument);
                                                }),
                           arguments.end());
  const auto is_supported = [&](const std::string& operand) {
    return !operand.empty() && !operand.starts_with('-') &&
           (tool != "sleep" || parse_number<double>(operand));
  };
  if (operands.size() < translation.min_operand_count ||
      operands.size() > translation.max_operand_count ||
      !std::ranges::all_of(operands, is_supported)) {
    return std::nullopt;
  }
  Strings command = translation.command;
  command.append_range(arguments);
  return command;
}

}  // namespace cukiln::build
