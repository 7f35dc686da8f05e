// Lists the files that the build step of a CMake tree reads, from its generator's own records.
#pragma once
#include <optional>
#include <set>
#include <string>

#include "base/files.h"

namespace cukiln::build {

/// Paths are absolute, as the compiler wrote them.
struct CompiledFiles {
  std::set<std::string> sources;
  std::set<std::string> headers;  ///< All other dependencies, a linker's included.
  /// The generator or compiler that left no list of dependencies, if any.
  std::optional<std::string> incomplete_reason;
};

CompiledFiles list_compiled_files(const fs::path& tree);
/// Returns the files under `source_root` that the tree's rules name, such as libraries, linker
/// scripts and the dependencies of commands.
std::set<std::string> list_rule_files(const fs::path& tree, const fs::path& source_root);

}  // namespace cukiln::build
