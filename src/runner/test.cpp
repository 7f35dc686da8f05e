#include "runner/test.h"

namespace cukiln::runner {
namespace {

Expressions compile(const Strings& texts) {
  Expressions expressions;
  for (const std::string& text : texts) expressions.emplace_back(text, Pattern::cmake(text));
  return expressions;
}

/// `value` after an operation such as "path_list_append"; nothing if there is no such operation.
std::optional<std::string> extended(const std::string& value, const std::string& operation,
                                    const std::string& addition) {
  for (const auto& [kind, separator] :
       {std::pair{"string", ""}, {"path_list", kWindows ? ";" : ":"}, {"cmake_list", ";"}}) {
    const std::string joint = value.empty() ? "" : separator;
    if (operation == fmt("{}_append", kind)) return value + joint + addition;
    if (operation == fmt("{}_prepend", kind)) return addition + joint + value;
  }
  return std::nullopt;
}

}  // namespace

Properties read_properties(const Json& json) {
  const auto list = [&](const char* name) { return json.value(name, Strings{}); };
  Properties properties{.dir = json.value("WORKING_DIRECTORY", ""),
                        .environment = list("ENVIRONMENT"),
                        .environment_modification = list("ENVIRONMENT_MODIFICATION"),
                        .labels = list("LABELS"),
                        .required_files = list("REQUIRED_FILES"),
                        .depends = list("DEPENDS"),
                        .fixtures_required = list("FIXTURES_REQUIRED"),
                        .fixtures_setup = list("FIXTURES_SETUP"),
                        .fixtures_cleanup = list("FIXTURES_CLEANUP"),
                        .pass = compile(list("PASS_REGULAR_EXPRESSION")),
                        .fail = compile(list("FAIL_REGULAR_EXPRESSION")),
                        .skip = compile(list("SKIP_REGULAR_EXPRESSION")),
                        .skip_code = json.value("SKIP_RETURN_CODE", -1),
                        .will_fail = json.value("WILL_FAIL", false),
                        .disabled = json.value("DISABLED", false),
                        .run_serial = json.value("RUN_SERIAL", false),
                        .locks = list("RESOURCE_LOCK"),
                        .generated_resource_spec = json.value("GENERATED_RESOURCE_SPEC_FILE", ""),
                        .processors = std::max<std::size_t>(1, json.value("PROCESSORS", 1)),
                        .cost = json.value("COST", 0.0)};
  if (const double timeout = json.value("TIMEOUT", -1.0); timeout >= 0)
    properties.timeout = timeout;
  if (const auto after = json.find("TIMEOUT_AFTER_MATCH"); after != json.end()) {
    properties.timeout_triggers = compile(after->at("regex"));
    properties.timeout_after_match = after->at("timeout");
  }
  for (const Json& group : json.value("RESOURCE_GROUPS", Json::array())) {
    ResourceGroup& needs = properties.resource_groups.emplace_back();
    for (const Json& need : group.at("requirements")) {
      needs.push_back({.type = need.at(".type"), .slots = need.at("slots")});
    }
  }
  return properties;
}

void apply_environment(const Properties& properties, platform::Environment& env) {
  for (const std::string& entry : properties.environment) {
    if (const std::size_t equals = entry.find('='); equals == std::string::npos) {
      env.erase(entry);
    } else {
      env[entry.substr(0, equals)] = entry.substr(equals + 1);
    }
  }
  if (properties.environment_modification.empty()) return;
  const platform::Environment before = env;
  for (const std::string& entry : properties.environment_modification) {
    const std::size_t equals = entry.find('=');
    const std::size_t colon = entry.find(':', equals);
    const std::string name = entry.substr(0, equals);
    const std::string operation =
        colon == std::string::npos ? "" : entry.substr(equals + 1, colon - equals - 1);
    const std::string value = entry.substr(colon + 1);
    if (operation == "set") {
      env[name] = value;
    } else if (operation == "reset" && before.contains(name)) {
      env[name] = before.at(name);
    } else if (operation == "unset" || operation == "reset") {
      env.erase(name);
    } else if (const auto result = extended(env[name], operation, value)) {
      env[name] = *result;
    } else {
      throw Error(fmt("ENVIRONMENT_MODIFICATION `{}` is not NAME=OPERATION:VALUE", entry));
    }
  }
}

}  // namespace cukiln::runner
