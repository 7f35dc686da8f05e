#include "config/schema.h"

#include <cctype>
#include <utility>

#include "base/json.h"
#include "config/config.h"
#include "config/table_state.h"

namespace cukiln::config {
namespace {

using Form = Declaration::Form;

// The readers declare a table's keys as they read it. They read a missing table too, but not the
// members of a missing list, so this has one member of each list.
constexpr auto kSpecimen = R"(
build.x = { kind = "cmake" }
test.x = { build = "x", forgive = { exit = 1, why = "x" } }
check.x = { run = "x" }
runner.x = { container.image = "x" }
github.build = { before.run = "x", after.run = "x" }
github.test = { before.run = "x", after.run = "x" }
)";

Json any_of(const std::vector<Json>& forms) {
  return forms.size() == 1 ? forms[0] : Json{{"anyOf", forms}};
}

/// Text that fits in any letter case, for which JSON schemas have no flag.
Json text_like(std::string_view pattern) {
  std::string either;
  bool in_class = false;
  char before = 0;
  for (const char letter : pattern) {
    in_class = letter == '[' || (in_class && letter != ']');
    const bool plain = letter >= 'a' && letter <= 'z' && !in_class && before != '\\';
    either += plain ? fmt("[{}{:c}]", letter, std::toupper(letter)) : std::string(1, letter);
    before = letter;
  }
  return {{"type", "string"},
          {"pattern", fmt(R"(^\s*({})\s*$)", replace_all(either, "a-z", "a-zA-Z"))}};
}

Json scalar(const Table::Offer& offer) {
  if (offer.values.empty()) return {{"type", {"string", "number", "boolean"}}};
  const Json listed = {{"enum", offer.values}};
  if (offer.pattern.empty()) return any_of({listed, text_like(join(offer.values, "|"))});
  return any_of({listed, text_like(offer.pattern), Json{{"type", {"number", "boolean"}}}});
}

Json one_or_list(const Json& item) {
  return any_of({item, Json{{"type", "array"}, {"items", item}}});
}

Json one(const Json& item) {
  return any_of({item, Json{{"type", "array"}, {"items", item}, {"minItems", 1}, {"maxItems", 1}}});
}

Json map_of(const Json& value) { return {{"type", "object"}, {"additionalProperties", value}}; }

Json per_platform(const Json& value) {
  Json table = map_of(value);
  table["propertyNames"] = scalar({platform_keys(), "(linux|win|windows)([-_].+)?|default"});
  return any_of({value, table});
}

Json describe_table(const Table::State& table);

Json describe_form(Form form, const Declaration& key) {
  const Json value = scalar(key.offer);
  const auto table = [&] {
    return key.tables.empty() ? Json{{"type", "object"}} : describe_table(*key.tables[0]);
  };
  const auto positive = Json{{"type", "number"}, {"exclusiveMinimum", 0}};
  switch (form) {
    case Form::kText:
      return one(value);
    case Form::kTexts:
      return one_or_list(value);
    case Form::kFlag:
      return any_of({Json{{"type", "boolean"}}, text_like("true|false")});
    case Form::kInteger:
      return any_of({Json{{"type", "integer"}, {"minimum", key.least}, {"maximum", key.most}},
                     text_like("-?[0-9]+|0x[0-9a-z]+")});
    case Form::kNumber:
      return any_of({Json{{"type", "number"}}, text_like("[-+0-9._eE]+")});
    case Form::kDuration:
      return any_of({positive, text_like("[0-9.][0-9._ a-z]*")});
    case Form::kSize:
      return any_of(
          {Json{{"type", "number"}, {"minimum", 0}}, text_like("[0-9._]+ *(k|m|g|t)?i?b?")});
    case Form::kVariables:
      return map_of(one(value));
    case Form::kPlatformText:
      return per_platform(one(value));
    case Form::kPlatformTexts:
      return per_platform(one_or_list(value));
    case Form::kPlatformVariables:
      return map_of(per_platform(one(value)));
    case Form::kTable:
      return table();
    case Form::kTables:
      return one_or_list(table());
    case Form::kNamedTables:
      return map_of(describe_table(*key.tables.at(0)->known.at("x").tables.at(0)));
  }
  std::unreachable();
}

Json describe_table(const Table::State& table) {
  Json schema = {{"type", "object"}};
  for (const auto& [name, key] : table.known) {
    std::vector<Json> forms;
    forms.reserve(key.forms.size());
    for (const Form form : key.forms) forms.push_back(describe_form(form, key));
    (schema["properties"][name] = any_of(forms))["description"] = key.help;
    if (key.required) schema["required"].push_back(name);
    // A table that declares no key is one whose keys the user names.
    schema["additionalProperties"] = false;
  }
  return schema;
}

}  // namespace

std::string json_schema() {
  Table specimen = Table::parse(kSpecimen, std::string(kFileName));
  read_config(specimen, {});
  Json schema = describe_table(specimen.state());
  schema["$schema"] = "http://json-schema.org/draft-07/schema#";
  schema["title"] = kFileName;
  return dump_json(schema);
}

}  // namespace cukiln::config
