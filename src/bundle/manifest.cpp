#include "bundle/manifest.h"

#include "base/error.h"

namespace cukiln::build {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Test, name, argv, properties, framework)
}  // namespace cukiln::build

namespace cukiln::bundle {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(TestJob, id, name, mode, cuda, python, runner, gpu,
                                                driver, advisory, test, placeholders, wheels,
                                                library_dirs, requirements, constraints)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ToolkitSettings, source, components, patches, image,
                                                command, pins)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Image, kind, arch, version)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Binary, images, libraries)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Manifest, id, name, platform, cuda, python, archs,
                                                fingerprint, jobs, tests, outputs, wheels,
                                                library_dirs, binaries, files, executables, folders,
                                                links, checkout_paths, toolkit, secret_names,
                                                credential_names, cache_size)

namespace {
constexpr int kFormat = 1;
}  // namespace

std::set<std::string> idle_programs(const Manifest& manifest, std::string_view root,
                                    const std::function<bool(const build::Test&)>& is_chosen) {
  std::set<std::string> idle;
  std::vector<const build::Test*> chosen;
  for (const build::Test& test : manifest.tests) {
    if (is_chosen(test)) {
      chosen.push_back(&test);
    } else if (!test.argv.empty() && test.argv[0].starts_with(fmt("{}/", root))) {
      idle.insert(test.argv[0].substr(root.size() + 1));
    }
  }
  if (idle.empty() || chosen.empty()) return {};
  std::string words;
  for (const build::Test* test : chosen)
    words += dump_json(test->argv) + dump_json(test->properties);
  std::erase_if(idle, [&](const std::string& program) {
    return words.contains(fs::path(program).filename().string() + '"');
  });
  return idle;
}

std::string to_json_text(const Manifest& manifest) {
  Json document = manifest;
  document["format"] = kFormat;
  return dump_json(document);
}

Manifest parse_manifest(std::string_view text, const std::string& source, std::string_view root) {
  const std::string quoted = Json(root).dump();
  const Json document =
      parse_json(replace_all(text, kRoot, quoted.substr(1, quoted.size() - 2)), source);
  try {
    if (document.at("format").get<double>() > kFormat) {
      throw Error({.message = source + " was made by a newer cukiln",
                   .hint = "use the same release of cukiln on every machine",
                   .exit = Exit::kUsage});
    }
    return document.get<Manifest>();
  } catch (const Json::exception& error) {
    throw Error({.message = source + " has a damaged manifest", .cause = error.what()});
  }
}

}  // namespace cukiln::bundle
