// A Cargo package or workspace.
#include <algorithm>

#include "config/table.h"
#include "init/sketch.h"

namespace cukiln::init {

Sketch sketch_cargo(const Project& project) {
  Sketch sketch{.build = {{"kind", toml_text("cargo")}}};
  const std::string scripts = project.read_all(R"((^|/)build\.rs$)");
  for (const std::string_view line : lines(scripts)) {
    if (!trim(line).starts_with("//")) sketch.rules.append(line).append("\n");
  }
  sketch.sure_rules = sketch.rules;
  sketch.takes_archs = !project.files(R"(\.cu$)").empty() && !fits(sketch.rules, R"(\barch=)");

  config::Table manifest = config::Table::parse(project.read("Cargo.toml"), "Cargo.toml");
  config::Table features = manifest.table("features", "");
  for (const std::string name : {"cuda", "gpu"}) {
    if (!std::ranges::contains(features.keys(), name)) continue;
    if (!std::ranges::contains(features.texts("default", ""), name)) {
      sketch.build.emplace_back("args", toml_list({"--features", name}));
    }
    break;
  }
  if (fits(project.read_all(R"(\.rs$)"), R"(#\[(\w+::)?\w*test\b)")) sketch.tests["unit"];
  return sketch;
}

}  // namespace cukiln::init
