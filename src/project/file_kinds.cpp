#include "project/file_kinds.h"

#include <algorithm>
#include <fstream>

#include "base/text.h"

namespace cukiln::project {
namespace {

bool has_suffix(std::string_view path, std::initializer_list<std::string_view> suffixes) {
  return std::ranges::any_of(suffixes,
                             [&](std::string_view suffix) { return path.ends_with(suffix); });
}

bool has_entry(const fs::path& directory, const char* name) {
  std::error_code error;
  return fs::exists(directory / name, error);
}

}  // namespace

bool is_temporary_file(std::string_view path) {
  return path.contains("/__pycache__/") || has_suffix(path, {".log", ".o", ".pyc", ".swp", "~"});
}

bool is_package_file(std::string_view path) { return has_suffix(path, {".tar.zst", ".whl"}); }

bool is_code_file(std::string_view path) {
  return has_suffix(path, {".c",   ".cc",  ".cpp", ".cxx", ".c++", ".cu",  ".h",   ".hh",
                           ".hpp", ".hxx", ".cuh", ".inc", ".inl", ".ipp", ".tpp", ".def",
                           ".s",   ".S",   ".rs",  ".pyx", ".pxd", ".f90", ".F90"});
}

bool is_library_file(std::string_view path) {
  return has_suffix(path, {".a", ".so", ".lib", ".dll"}) || path.contains(".so.");
}

bool is_native_binary(std::string_view header) {
  return starts_with_any(header, {"\177ELF", "!<arch>\n"}) ||
         (header.starts_with("MZ") && header.contains('\0'));
}

std::string read_header(const fs::path& file) {
  std::ifstream stream(file, std::ios::binary);
  std::string header(512, '\0');
  stream.read(header.data(), std::ssize(header));
  header.resize(static_cast<std::size_t>(stream.gcount()));
  return header;
}

bool is_report(std::string_view header) {
  return header.starts_with('<') &&
         (header.contains("<testsuite") || header.contains(R"(data-cukiln="report")"));
}

bool is_build_directory(const fs::path& directory) {
  return directory.filename() == ".git" || directory.filename() == ".cukiln" ||
         has_entry(directory, "CACHEDIR.TAG") ||
         (has_entry(directory, "CMakeCache.txt") && !has_entry(directory, "CMakeLists.txt"));
}

bool is_output_directory(const fs::path& directory) {
  const std::string name = directory.filename();
  return name == "build" || name == "dist" || name == "_skbuild" || name == "__pycache__" ||
         starts_with_any(name, {"build-", "build_"}) || name.ends_with(".egg-info") ||
         is_build_directory(directory);
}

bool is_environment_directory(const fs::path& directory) {
  return has_entry(directory, "pyvenv.cfg") || has_entry(directory, "conda-meta");
}

}  // namespace cukiln::project
