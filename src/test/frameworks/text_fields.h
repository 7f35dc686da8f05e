// Extracts fields from the output of test frameworks. Their XML is read line by line, because it is
// interleaved with the output of the tests and is incomplete after a crash.
#pragma once
#include <optional>
#include <string>
#include <string_view>

namespace cukiln::test {

/// Returns the text after the first occurrence of `marker`.
std::optional<std::string_view> find_after(std::string_view text, std::string_view marker);
/// Returns the text before the first occurrence of `marker`, or all of it.
std::string_view get_prefix_before(std::string_view text, std::string_view marker);

std::string unescape_xml(std::string_view text);
/// Returns the unescaped value of the first attribute `name` in `line`.
std::optional<std::string> find_xml_attribute(std::string_view line, std::string_view name);
/// Converts a line of Catch2's or doctest's XML to plain text; markup becomes an empty string.
std::string format_xml_line(std::string_view line);
/// Throws Error if `name`, from an XML listing, is empty or has a character that XML cannot hold.
void require_selectable_name(std::string_view name);

}  // namespace cukiln::test
