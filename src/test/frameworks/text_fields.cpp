#include "test/frameworks/text_fields.h"

#include <utility>

#include "base/error.h"
#include "base/pattern.h"
#include "base/text.h"

namespace cukiln::test {

std::optional<std::string_view> find_after(std::string_view text, std::string_view marker) {
  const std::size_t index = text.find(marker);
  if (index == std::string_view::npos) return std::nullopt;
  return text.substr(index + marker.size());
}

std::string_view get_prefix_before(std::string_view text, std::string_view marker) {
  return text.substr(0, text.find(marker));
}

std::string unescape_xml(std::string_view text) {
  std::string unescaped(text);
  if (!text.contains('&')) return unescaped;
  for (const auto& [entity, character] :
       {std::pair{"&lt;", "<"}, {"&gt;", ">"}, {"&quot;", "\""}, {"&amp;", "&"}}) {
    unescaped = replace_all(unescaped, entity, character);
  }
  return unescaped;
}

std::optional<std::string> find_xml_attribute(std::string_view line, std::string_view name) {
  const auto value = find_after(line, fmt(" {}=\"", name));
  if (!value) return std::nullopt;
  return unescape_xml(get_prefix_before(*value, "\""));
}

std::string format_xml_line(std::string_view line) {
  const std::string_view text = trim(line);
  if (!text.starts_with('<') || !text.ends_with('>')) return unescape_xml(line);
  if (text == "<Expanded>") return "with expansion:\n";
  const auto file = find_xml_attribute(text, "filename");
  const auto line_number = find_xml_attribute(text, "line");
  if (!file || !line_number || find_xml_attribute(text, "skipped") == "true") return "";
  return fmt("{}:{}: {}\n", *file, *line_number, get_prefix_before(text.substr(1), " "));
}

void require_selectable_name(std::string_view name) {
  // The XML writers print control characters and invalid UTF-8 as \xNN, which is ambiguous.
  static const Pattern unselectable(R"([\r\n]|\\x[0-9A-F]{2})");
  if (name.empty() || unselectable.found_in(name))
    throw Error(fmt("test case `{}` cannot be selected by its name", name));
}

}  // namespace cukiln::test
