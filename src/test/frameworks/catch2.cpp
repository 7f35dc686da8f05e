#include <algorithm>
#include <utility>

#include "test/frameworks/framework.h"
#include "test/frameworks/text_fields.h"

namespace cukiln::test {
namespace {

using enum runner::CaseStatus;

constexpr std::string_view kSpecialCharacters = "\\,[]*~\"";

std::vector<ListedCase> list_cases_v3(const ListingRunner& run_program) {
  std::vector<ListedCase> cases;
  const std::string listing = run_program({"--list-tests", "--reporter", "xml", "--order", "decl"});
  for (auto rest = find_after(listing, "<Name>"); rest; rest = find_after(*rest, "<Name>")) {
    cases.push_back({unescape_xml(trim(get_prefix_before(*rest, "</Name>")))});
    require_selectable_name(cases.back().name);
  }
  return cases;
}

std::vector<ListedCase> list_cases_v2(const ListingRunner& run_program) {
  std::vector<ListedCase> cases;
  const std::string listing = run_program({"--list-test-names-only"});
  for (std::string_view name : lines(listing)) {
    if (name.starts_with("\"#")) name = name.substr(1, name.size() - 2);
    if (!name.empty()) cases.push_back({std::string(trim(name))});
  }
  return cases;
}

/// Whether the test specification for `name` must start with a wildcard. Catch2 would read it as
/// an option or an exclusion, and drops a space after an escape at the start.
bool needs_leading_wildcard(std::string_view name) {
  return starts_with_any(name, {"-", "/", "exclude:"}) ||
         (!name.empty() && kSpecialCharacters.contains(name.front()));
}

Strings select_cases(const Strings& names) {
  Strings patterns;
  for (const std::string& name : names) {
    std::string& pattern = patterns.emplace_back(needs_leading_wildcard(name) ? "*" : "");
    for (const char character : name) {
      if (kSpecialCharacters.contains(character)) pattern += '\\';
      pattern += character;
    }
  }
  Strings arguments;
  if (!names.empty()) arguments.push_back(join(patterns, ","));
  // The console reporter does not name passed cases, so it serves only an exact selection of one.
  if (names.size() != 1 || patterns[0].starts_with('*') || patterns[0].ends_with('*'))
    arguments.append_range(Strings{"--reporter", "xml", "--order", "decl"});
  return arguments;
}

std::optional<std::string> parse_case_argument(std::string_view argument) {
  if (starts_with_any(argument, {"-", "*", "~", "\"", "exclude:"}) || argument.ends_with('*'))
    return std::nullopt;
  std::string name;
  for (std::size_t index = 0; index < argument.size(); ++index) {
    if (argument[index] == ',' || argument[index] == '[') return std::nullopt;
    if (argument[index] == '\\' && index + 1 < argument.size()) ++index;
    name += argument[index];
  }
  if (trim(name).empty()) return std::nullopt;
  return std::string(trim(name));
}

class Catch2Parser : public OutputParser {
 public:
  CaseEvents parse_line(std::string_view line) override {
    if (const auto element = find_after(line, "<TestCase")) {
      name_ = find_xml_attribute(*element, "name").value_or("");
      return {{name_}};
    }
    if (line.contains("<OverallResult ")) {
      status_ = find_xml_attribute(line, "success") != "true"            ? kFailed
                : find_xml_attribute(line, "skips").value_or("0") != "0" ? kSkipped
                                                                         : kPassed;
    }
    if (!status_ || !line.contains("</TestCase>")) return {};
    return {{name_, std::exchange(status_, std::nullopt)}};
  }

 private:
  std::string name_;
  std::optional<runner::CaseStatus> status_;
};

}  // namespace

const Framework kCatch2{.list_cases = list_cases_v3,
                        .select_cases = select_cases,
                        .create_parser = create_parser<Catch2Parser>,
                        .parse_case_argument = parse_case_argument,
                        .format_line = format_xml_line,
                        .all_skipped_status = 4};
const Framework kCatch2v2{.list_cases = list_cases_v2,
                          .select_cases = select_cases,
                          .create_parser = create_parser<Catch2Parser>,
                          .parse_case_argument = parse_case_argument,
                          .format_line = format_xml_line};

}  // namespace cukiln::test
