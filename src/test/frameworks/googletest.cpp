#include <algorithm>

#include "test/frameworks/framework.h"
#include "test/frameworks/text_fields.h"

namespace cukiln::test {
namespace {

using enum runner::CaseStatus;

constexpr std::string_view kFilterOption = "--gtest_filter=";

struct Listing {
  std::vector<ListedCase> cases;
  std::size_t other_line_count = 0;
  /// It has a name with a space, or another line after the first case. Either may be the program's
  /// own output, or a name that has such a character.
  bool is_ambiguous = false;
};

Listing parse_listing(const std::string& text) {
  Listing listing;
  std::string suite;
  for (const std::string_view line : lines(text)) {
    if (line.empty()) continue;
    const std::string_view name =
        get_prefix_before(get_prefix_before(line, "  # TypeParam = "), "  # GetParam() = ");
    if (name.starts_with("  ") && !suite.empty()) {
      const std::string case_name(name.substr(2));
      listing.cases.push_back({.name = suite + case_name,
                               .disabled = fmt("/{}/{}", suite, case_name).contains("/DISABLED_")});
      listing.is_ambiguous |= listing.cases.back().name.contains(' ');
    } else if (name.ends_with('.')) {
      suite = name;
    } else {
      suite.clear();
      ++listing.other_line_count;
      listing.is_ambiguous |= !listing.cases.empty();
    }
  }
  return listing;
}

std::vector<ListedCase> list_cases(const ListingRunner& run_program) {
  Listing listing = parse_listing(run_program({"--gtest_list_tests"}));
  if (!listing.is_ambiguous) return listing.cases;
  // With a filter that matches nothing, every line is the program's own output.
  const Listing noise = parse_listing(run_program({"--gtest_list_tests", "--gtest_filter=-*"}));
  const std::size_t removed_count = std::erase_if(listing.cases, [&](const ListedCase& listed) {
    return std::ranges::contains(noise.cases, listed.name, &ListedCase::name);
  });
  if (removed_count != noise.cases.size() || listing.other_line_count != noise.other_line_count)
    throw Error("the output of --gtest_list_tests is ambiguous");
  return listing.cases;
}

Strings select_cases(const Strings& names) {
  if (names.empty()) return {};
  // A filter has no escapes, and `:` and `-` are its separators.
  Strings patterns = names;
  for (std::string& pattern : patterns) {
    std::ranges::replace_if(
        pattern, [](char character) { return character == ':' || character == '-'; }, '?');
  }
  return {std::string(kFilterOption) + join(patterns, ":")};
}

std::optional<std::string> parse_case_argument(std::string_view argument) {
  if (!argument.starts_with(kFilterOption)) return std::nullopt;
  const std::string_view name = argument.substr(kFilterOption.size());
  if (name.empty() || name.find_first_of("*?:-") != std::string_view::npos) return std::nullopt;
  return std::string(name);
}

/// Removes the duration and the parameters that follow the name in a result line.
std::string parse_result_name(std::string_view text) {
  if (text.ends_with(" ms)")) text = text.substr(0, text.rfind(" ("));
  return std::string(
      get_prefix_before(get_prefix_before(text, ", where TypeParam = "), ", where GetParam() = "));
}

class GoogleTestParser : public OutputParser {
 public:
  CaseEvents parse_line(std::string_view line) override {
    if (!line.contains("] ")) return {};
    line = get_prefix_before(line, "\n");
    if (const auto name = find_after(line, "[ RUN      ] ")) return {{std::string(*name)}};
    for (const auto& [marker, status] : {std::pair{"[       OK ] ", kPassed},
                                         {"[  FAILED  ] ", kFailed},
                                         {"[  SKIPPED ] ", kSkipped}}) {
      if (const auto text = find_after(line, marker)) return {{parse_result_name(*text), status}};
    }
    return {};
  }
};

}  // namespace

const Framework kGoogleTest{.list_cases = list_cases,
                            .select_cases = select_cases,
                            .create_parser = create_parser<GoogleTestParser>,
                            .parse_case_argument = parse_case_argument};

std::string find_skip_reason(std::string_view output) {
  const std::string_view reason =
      get_prefix_before(find_after(output, ": Skipped\n").value_or(""), "\n");
  return reason.contains("[  SKIPPED ]") ? "" : std::string(reason);
}

}  // namespace cukiln::test
