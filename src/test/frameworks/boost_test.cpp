// A Boost.Test case is named by its path, "suite/case", as in --run_test.
#include "test/frameworks/framework.h"
#include "test/frameworks/text_fields.h"

namespace cukiln::test {
namespace {

using enum runner::CaseStatus;

/// The identifiers of suites are below this, and those of cases are not.
constexpr std::size_t kMinCaseId = 0x10000;

// Only the DOT listing has the expected failures. It has two lines for each suite or case:
//   tu65537[shape=Mrecord,fontname=Helvetica,color=green,label="NAME|FILE(LINE)|expected
//   failures=1"]; tu2 -> tu65537;
std::vector<ListedCase> list_cases(const ListingRunner& run_program) {
  std::vector<ListedCase> cases;
  std::map<std::string, std::string> path_prefixes;  // By the node name of a suite.
  const std::string listing = run_program({"--list_content=DOT"});
  const std::vector<std::string_view> listing_lines = lines(listing);
  for (std::size_t index = 0; index + 1 < listing_lines.size(); ++index) {
    const std::string_view line = listing_lines[index];
    const auto label = find_after(line, ",label=\"");
    if (!line.starts_with("tu") || !line.contains("[shape=Mrecord") || !label) continue;
    const std::string node(get_prefix_before(line, "["));
    const std::string_view edge = listing_lines[index + 1];
    const std::string_view name = get_prefix_before(*label, "|");
    // Boost replaces the characters of its filter syntax in names, since version 1.68.
    const std::string_view location = get_prefix_before(find_after(*label, "|").value_or(""), "|");
    if (!edge.ends_with(fmt(" -> {};", node)) || name.empty() ||
        name.find_first_of(":*@+!/,") != std::string_view::npos ||
        !(location.ends_with(')') || location.ends_with(")\"];")))
      throw Error(fmt("test unit `{}` cannot be selected by its name", name));
    const std::string path =
        path_prefixes[std::string(get_prefix_before(edge, " "))] + std::string(name);
    if (parse_number<std::size_t>(node.substr(2)) < kMinCaseId) {
      path_prefixes[node] = path + "/";
      continue;
    }
    const std::string_view count = find_after(*label, "|expected failures=").value_or("");
    cases.push_back(
        {.name = path,
         .disabled = !line.contains(",color=green,"),
         .expected_failure_count =
             parse_number<std::size_t>(count.substr(0, count.find_first_of("|\""))).value_or(0)});
  }
  return cases;
}

Strings select_cases(const Strings& names) {
  Strings arguments{"--log_level=test_suite", "--color_output=no"};
  if (!names.empty()) arguments.push_back("--run_test=" + join(names, ":"));
  return arguments;
}

/// Returns the name in `marker` "NAME".
std::optional<std::string> find_quoted_name(std::string_view line, std::string_view marker) {
  const auto rest = find_after(line, marker);
  if (!rest) return std::nullopt;
  return std::string(rest->substr(0, rest->rfind('"')));
}

class BoostTestParser : public OutputParser {
 public:
  explicit BoostTestParser(RequestedCases requested) : requested_(std::move(requested)) {}

  CaseEvents parse_line(std::string_view line) override {
    if (!line.contains('"')) return {};
    if (const auto suite = find_quoted_name(line, "Entering test suite \"")) {
      path_.push_back(*suite);
    } else if (line.contains("Leaving test suite \"") && !path_.empty()) {
      path_.pop_back();
    } else if (const auto name = find_quoted_name(line, "Entering test case \"")) {
      name_ = path_.empty() ? *name : fmt("{}/{}", join(path_, "/"), *name);
      error_count_ = 0;
      aborted_ = false;
      return {{name_}};
    } else if (line.contains("Leaving test case \"")) {
      const auto found = requested_.find(name_);
      const std::size_t expected_count = found == requested_.end() ? 0 : found->second;
      return {{name_, aborted_ || error_count_ > expected_count ? kFailed : kPassed}};
    } else if (line.contains("error: in \"")) {
      ++error_count_;
      aborted_ |= line.contains("fatal error: in \"");
    } else if (line.contains("\" is skipped because ") && !line.contains("because disabled")) {
      return skip_cases(get_prefix_before(*find_after(line, "\""), "\" is skipped because "));
    }
    return {};
  }

 private:
  /// Returns a start and a skip for each requested case that is `path` or is in that suite.
  [[nodiscard]] CaseEvents skip_cases(std::string_view path) const {
    CaseEvents events;
    for (auto entry = requested_.lower_bound(std::string(path));
         entry != requested_.end() && entry->first.starts_with(path); ++entry) {
      if (entry->first.size() == path.size() || entry->first[path.size()] == '/')
        events.append_range(CaseEvents{{entry->first}, {entry->first, kSkipped}});
    }
    return events;
  }

  RequestedCases requested_;
  Strings path_;  ///< The suites that are running.
  std::string name_;
  std::size_t error_count_ = 0;
  bool aborted_ = false;
};

}  // namespace

const Framework kBoostTest{.list_cases = list_cases,
                           .select_cases = select_cases,
                           .create_parser = create_parser<BoostTestParser>};

}  // namespace cukiln::test
