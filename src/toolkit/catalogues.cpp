#include "toolkit/catalogues.h"

#include "base/error.h"
#include "base/json.h"

namespace cukiln::toolkit {
namespace {

/// NVIDIA writes sizes as strings; a mirror's own manifest may not.
std::string text_at(const Json& object, const char* key) {
  const auto found = object.find(key);
  if (found == object.end()) return "";
  return found->is_string() ? found->get<std::string>() : found->is_number() ? found->dump() : "";
}

RedistEntry read_entry(const std::string& name, const Json& component) {
  RedistEntry entry{.version = text_at(component, "version")};
  const auto add = [&](const std::string& build, const Json& archive) {
    if (!archive.contains("relative_path")) return;
    entry.archives.push_back(
        {.name = name,
         .version = entry.version,
         .build = build,
         .sha256 = lowercase(text_at(archive, "sha256")),
         .path = text_at(archive, "relative_path"),
         .size = parse_number<std::uint64_t>(text_at(archive, "size")).value_or(0)});
  };
  for (const auto& [platform, content] : component.items()) {
    add(platform, content);
    for (const auto& [variant, archive] : content.items()) {
      add(fmt("{}-{}", platform, variant), archive);
    }
  }
  return entry;
}

}  // namespace

RedistManifest parse_redist_manifest(std::string_view text, const std::string& source) {
  const Json document = parse_json(text, source);
  RedistManifest manifest;
  for (const auto& [name, value] : document.items()) {
    if (value.is_object()) manifest[name] = read_entry(name, value);
  }
  if (manifest.empty()) throw Error(source + " lists no component");
  return manifest;
}

std::map<std::string, std::string> parse_wheel_versions(std::string_view metadata) {
  std::map<std::string, std::string> versions;
  for (const std::string_view line : lines(metadata)) {
    constexpr std::string_view kField = "Requires-Dist:";
    if (!line.starts_with(kField)) continue;
    std::string text(line.substr(0, line.find(';')).substr(kField.size()));
    std::erase_if(text, [](char c) { return c == ' ' || c == '(' || c == ')'; });
    const std::size_t end = std::min(text.find_first_of("<>=!~"), text.size());
    const std::string name = replace_all(lowercase(text.substr(0, end)), "_", "-");
    for (const std::string& clause : split(text.substr(end), ',')) {
      // Where later ones are allowed too, as of nvJitLink, the least is the release's own.
      if (clause.starts_with("==")) versions[name] = clause.substr(2);
      if (starts_with_any(clause, {">=", "~="})) versions[name] = clause.substr(2) + ".*";
    }
  }
  return versions;
}

}  // namespace cukiln::toolkit
