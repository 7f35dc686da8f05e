// Classifies the files of a checkout that git does not track.
#pragma once
#include <string_view>

#include "base/files.h"

namespace cukiln::project {

/// Whether `path` names a log, an object file or an editor's backup, which no job takes as input.
bool is_temporary_file(std::string_view path);
/// Whether `path` names a wheel or a bundle.
bool is_package_file(std::string_view path);
/// Whether `path` names code that a compiler reads.
bool is_code_file(std::string_view path);
/// Whether `path` names a static or shared library.
bool is_library_file(std::string_view path);
/// Whether a file that starts with `header` is an ELF or PE file, or a static archive.
bool is_native_binary(std::string_view header);
/// Returns the first 512 bytes of `file`; empty if it cannot be read.
std::string read_header(const fs::path& file);
/// Whether a file that starts with `header` is a JUnit report or the page of `cukiln report`.
bool is_report(std::string_view header);

/// Whether `directory` is a build tree or a cache, by the marker files in it.
bool is_build_directory(const fs::path& directory);
/// Whether it is that, or has a name that build tools use for their output.
bool is_output_directory(const fs::path& directory);
/// Whether `directory` is a virtual or conda environment.
bool is_environment_directory(const fs::path& directory);

}  // namespace cukiln::project
