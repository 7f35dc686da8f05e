// The environment variables that can change what a build produces.
#pragma once
#include <set>
#include <string>
#include <string_view>

#include "base/text.h"

namespace cukiln::project {

/// Returns the variables that compilers and build systems read without being told to.
const Strings& get_toolchain_variables();
/// Whether `path` names a makefile, a CMake file, `setup.py` or `build.rs`.
bool is_build_file(std::string_view path);
/// Adds the upper-case variables that a build file or script refers to. `path` selects the syntax.
/// Variables that describe the machine or the CI run, and credentials, are omitted.
void find_variable_references(std::string_view path, std::string_view text,
                              std::set<std::string>& names);

}  // namespace cukiln::project
