// What a host compiler says of itself under a given set of flags.
#pragma once
#include "compile/recipe.h"

namespace cukiln::compile {

struct HostCompiler {
  Strings programs;       ///< The driver and what it runs. A name with no slash is found on PATH.
  Strings quote_folders;  ///< Searched for "header" only, in order.
  Strings angle_folders;  ///< Searched next, and for <header>.
  Strings other_paths;    ///< Specs files, and folders that would be searched if they existed.
  /// Named by an option, but not searched: duplicates of other directories, and plain files.
  Strings dropped_directories;
  std::string commands;  ///< What the driver runs, with `native` and any wrapper resolved.
  bool clang = false;
};

/// Runs the compiler once on an empty file.
HostCompiler probe_host_compiler(const Recipe& recipe);

/// Whether the program is a compiler's own executable. A script or another launcher can act on
/// anything, so what it does must be asked each time.
bool is_plain_compiler(const fs::path& program);

}  // namespace cukiln::compile
