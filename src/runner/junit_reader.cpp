#include "runner/junit_reader.h"

#include <algorithm>
#include <boost/property_tree/detail/rapidxml.hpp>

#include "base/encoding.h"

namespace cukiln::runner {
namespace {

namespace xml = boost::property_tree::detail::rapidxml;
using Node = xml::xml_node<char>;
using enum CaseStatus;

constexpr int kMostDepth = 256;

std::string attribute(const Node& node, const char* name) {
  const auto* found = node.first_attribute(name);
  return found != nullptr ? found->value() : "";
}

std::string text_of(const Node& node) {
  std::string text;
  for (const Node* part = node.first_node(); part != nullptr; part = part->next_sibling()) {
    text += part->value();
  }
  return text.empty() || text.ends_with('\n') ? text : text + '\n';
}

std::string message_of(const Node& node, const std::string& otherwise) {
  const std::string message = attribute(node, "message");
  return message.empty() ? otherwise : message.substr(0, message.find('\n'));
}

/// Returns the element's name in lower case, without a namespace prefix.
std::string get_element_name(const Node& node) {
  const std::string_view name = node.name();
  return lowercase(name.substr(name.find(':') + 1));
}

std::size_t get_count(const Node& node, const char* name) {
  return parse_number<std::size_t>(trim(attribute(node, name))).value_or(0);
}

/// CTest writes these as skipped, though it counts them as failed.
bool could_not_start(std::string_view message) {
  return starts_with_any(
      message, {"Unable to find executable", "Required Files Missing", "Fixture dependency failed",
                "Insufficient resources", "Failed to ", "Missing Configuration"});
}

/// Some writers give a case's result in an attribute alone.
CaseStatus parse_status_attributes(const Node& node) {
  CaseStatus status = kPassed;
  for (const char* name : {"status", "result"}) {
    const std::string value = lowercase(trim(attribute(node, name)));
    if (starts_with_any(value, {"fail", "err", "time", "crash", "abort", "broken"})) return kFailed;
    if (starts_with_any(
            value, {"skip", "notrun", "not run", "disabled", "suppressed", "ignored", "pending"}))
      status = kSkipped;
  }
  return get_count(node, "failures") + get_count(node, "errors") > 0 ? kFailed : status;
}

CaseResult read_case(const Node& node) {
  const std::string group = attribute(node, "classname");
  const std::string name = attribute(node, "name");
  CaseResult result{.name = group.empty() || group == name ? name : group + "." + name,
                    .status = parse_status_attributes(node),
                    .seconds = parse_number<double>(attribute(node, "time")).value_or(0)};
  // Catch2 writes this `skipped` before the failures that it tolerates. If one of them is not
  // tolerated, the suite's `failures` counts it.
  bool may_fail = false;
  for (const Node* child = node.first_node(); child != nullptr; child = child->next_sibling()) {
    const std::string kind = get_element_name(*child);
    if (kind == "skipped" && message_of(*child, "") == "TEST_CASE tagged with !mayfail") {
      may_fail = true;
    } else if ((kind == "failure" || kind == "error") && !may_fail) {
      result.status = kFailed;
      result.message = message_of(*child, "reported a failure");
    } else if (kind == "skipped" && result.status != kFailed) {
      result.message = message_of(*child, "");
      const bool is_not_run = attribute(node, "status") == "notrun";
      result.status = is_not_run && could_not_start(result.message) ? kFailed : kSkipped;
    }
    result.flaky |= kind == "flakyfailure" || kind == "flakyerror";
    if (kind != "properties") result.output += text_of(*child);
  }
  if (result.status != kFailed) result.output.clear();
  return result;
}

/// Whether the suite's `tests` is a number of `testcase` elements. Catch2 and doctest count
/// assertions there, and pytest counts subtests; a report that merges theirs adds those up.
bool counts_cases(const Node& suite) {
  for (const Node* child = suite.first_node("testsuite"); child != nullptr;
       child = child->next_sibling("testsuite")) {
    if (!counts_cases(*child)) return false;
  }
  return attribute(suite, "hostname") != "tbd" && attribute(suite, "doctest_version").empty() &&
         attribute(suite, "name") != "pytest";
}

/// Appends the cases at any depth below `node`, and a failed case for each inconsistency.
void read_element(const Node& node, std::vector<CaseResult>& cases) {
  const std::size_t first_index = cases.size();
  const std::string kind = get_element_name(node);
  const std::string name = attribute(node, "name").empty() ? "report" : attribute(node, "name");
  if (kind == "testcase") cases.push_back(read_case(node));
  for (const Node* child = node.first_node(); child != nullptr; child = child->next_sibling()) {
    const std::string child_kind = get_element_name(*child);
    if (child_kind != "failure" && child_kind != "error") {
      if (!starts_with_any(child_kind, {"system-", "properties", "flaky", "rerun"}))
        read_element(*child, cases);
    } else if (kind != "testcase") {
      cases.push_back({.name = name,
                       .message = message_of(*child, "reported a failure"),
                       .output = text_of(*child)});
    }
  }
  const auto own_cases = std::span(cases).subspan(first_index);
  if (!kind.starts_with("testsuite") ||
      std::ranges::contains(own_cases, kFailed, &CaseResult::status))
    return;
  if (get_count(node, "failures") + get_count(node, "errors") > 0) {
    cases.push_back({.name = name, .message = "its report counts failures that it does not show"});
  } else if (get_count(node, "tests") > own_cases.size() && counts_cases(node)) {
    cases.push_back({.name = name,
                     .message = fmt("its report has tests=\"{}\" but {}", get_count(node, "tests"),
                                    count_of(own_cases.size(), "testcase element"))});
  }
}

/// The parser has no limit of its own, and would run out of stack.
void check_depth(std::string_view text) {
  int depth = 0;
  for (std::size_t at = 0; (at = text.find('<', at)) != std::string_view::npos;) {
    const std::string_view rest = text.substr(at);
    if (starts_with_any(rest, {"<!", "<?"})) {
      at = text.find(rest.starts_with("<![") ? "]]>" : rest.starts_with("<!--") ? "-->" : ">", at);
      continue;
    }
    while ((at = text.find_first_of(">'\"", at + 1)) != std::string_view::npos && text[at] != '>')
      at = std::min(text.find(text[at], at + 1), text.size());
    if (at == std::string_view::npos) return;
    depth += rest.starts_with("</") ? -1 : text[at - 1] == '/' ? 0 : 1;
    if (depth > kMostDepth) throw Error(fmt("its JUnit report nests over {} deep", kMostDepth));
  }
}

}  // namespace

std::vector<CaseResult> read_junit(std::string bytes) {
  std::string text = plain_text(std::move(bytes)).value_or("<");
  check_depth(text);
  const auto document = std::make_unique<xml::xml_document<char>>();
  try {
    document->parse<xml::parse_validate_closing_tags>(text.data());
  } catch (const xml::parse_error& error) {
    throw Error(fmt("its JUnit report is truncated or malformed ({})", error.what()));
  }
  if (document->first_node() == nullptr) throw Error("its JUnit report is empty");
  std::vector<CaseResult> cases;
  read_element(*document, cases);
  return cases;
}

}  // namespace cukiln::runner
