// Patterns for paths: `*` and `?` stay within one folder, `**` crosses folders, `[a-z]` is a class.
#pragma once
#include <string_view>
#include <vector>

#include "base/files.h"

namespace cukiln {

/// Whether the whole of `path`, written with `/`, fits the pattern.
bool glob_matches(std::string_view pattern, std::string_view path);

/// The files and folders that fit, sorted, each starting with `root` unless the pattern is
/// absolute. `**` enters neither links nor `.git` and `.cukiln`.
std::vector<fs::path> expand_glob(const fs::path& root, std::string_view pattern);

}  // namespace cukiln
