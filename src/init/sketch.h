// What a look at one kind of project yields. Each kind has a file of its own.
#pragma once
#include <map>
#include <string>
#include <vector>

#include "init/init.h"
#include "init/project.h"

namespace cukiln::init {

/// Keys with their values as TOML, in order.
using Keys = std::vector<std::pair<std::string, std::string>>;

struct Sketch {
  Keys build;                         ///< Less `dir` and `outputs`.
  Strings outputs;                    ///< Paths; each is named by name_from.
  std::map<std::string, Keys> tests;  ///< Less `build` and `dir`.
  Strings test_files;                 ///< Relative to the project's folder.
  std::string rules;                  ///< The build files' text, less comments.
  std::string sure_rules;             ///< The part of it that no condition guards.
  bool needs_toolkit = true;
  bool takes_archs = true;  ///< False if the project would not heed them.
  Strings notes;
};

Sketch sketch_cmake(const Project& project);
Sketch sketch_cargo(const Project& project);
Sketch sketch_python(const Project& project);
Sketch sketch_make(const Project& project);

/// [matrix] and [toolkit].
std::string toolkit_tables(const Project& project, Sketch& sketch, const Machine& machine);

std::string toml_text(std::string_view text);
std::string toml_list(const Strings& texts);
/// A name for a table or an output.
std::string name_from(const std::string& path);

}  // namespace cukiln::init
