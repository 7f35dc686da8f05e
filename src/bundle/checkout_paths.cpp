#include "bundle/checkout_paths.h"

#include <algorithm>

#include "cuda/object_file.h"
#include "platform/mapped_file.h"
#include "project/file_kinds.h"

namespace cukiln::bundle {
namespace {

constexpr std::size_t kMaxPathCount = 20;
constexpr std::size_t kMaxTextFileSize = 1 << 20;

/// Returns the parts of a file that a program can use as a path: a binary's data sections, or the
/// whole of a generated script or config file.
std::vector<std::string_view> list_data_ranges(const fs::path& file, std::string_view bytes) {
  if (!project::is_native_binary(bytes.substr(0, 512))) {
    const bool is_text = bytes.size() <= kMaxTextFileSize && !bytes.contains('\0');
    // Only a compiler or pkg-config reads these.
    const bool is_for_tools = project::is_code_file(file.native()) || file.extension() == ".pc" ||
                              file.extension() == ".ptx";
    return is_text && !is_for_tools ? std::vector{bytes} : std::vector<std::string_view>();
  }
  std::vector<std::string_view> ranges;
  try {
    for (const cuda::Section& section : cuda::sections_of(bytes)) {
      if (starts_with_any(section.name, {".rodata", ".data", ".rdata"}))
        ranges.push_back(section.bytes);
    }
  } catch (const cuda::Damaged&) {
    return {};  // No loader would accept it.
  }
  return ranges;
}

void find_paths_in_range(std::string_view range, const Contents& contents,
                         std::set<std::string>& paths) {
  constexpr std::string_view kTerminators("\0\n\r\"' :;,()", 11);
  const std::string& root = contents.get_root().native();
  const std::boyer_moore_horspool_searcher searcher(root.begin(), root.end());
  for (auto match = range.begin();
       (match = std::search(match, range.end(), searcher)) != range.end();) {
    match += std::ssize(root);
    const std::string_view rest = std::string_view(match, range.end()).substr(0, 4096);
    if (!rest.empty() && !rest.starts_with('/') && !kTerminators.contains(rest[0])) continue;
    // A source file's name may contain spaces, and Rust's strings have no terminator.
    const std::string_view string = rest.substr(0, rest.find_first_of(std::string_view("\0\n", 2)));
    const std::string_view tail = rest.substr(0, rest.find_first_of(kTerminators));
    if (project::is_code_file(string) || project::is_code_file(tail) || tail.contains(".rs"))
      continue;
    const fs::path path = contents.to_original(root + std::string(tail));
    if (paths.size() < kMaxPathCount)
      paths.insert(path.lexically_relative(contents.project()).generic_string());
  }
}

}  // namespace

Strings find_checkout_paths(const build::Products& products, const Contents& contents) {
  std::set<std::string> paths(std::from_range, products.checkout_paths);
  // A build that lists no compiled files counts as having compiled those that its binaries name.
  std::map<fs::path, std::string> candidates;
  for (const auto& [name, file] : contents.get_sources().get_files()) {
    if (file.uses_own_path) candidates[(contents.project() / name).lexically_normal()] = name;
  }
  for (const std::string& file :
       candidates.empty() ? std::set<std::string>() : products.observed.compiled_files) {
    if (const auto source = candidates.find(contents.to_original(file));
        source != candidates.end()) {
      paths.insert("__FILE__ in " + source->second);
    }
  }

  for (const auto& [name, file] : contents.packing.files) {
    if (!starts_with_any(name, {"project/", "external/"}) || !contents.is_built(file) ||
        !fs::is_regular_file(file))
      continue;
    const platform::MappedFile mapped(file);
    for (const std::string_view range : list_data_ranges(file, mapped.bytes())) {
      find_paths_in_range(range, contents, paths);
      for (const auto& [source, source_name] : candidates) {
        if (products.observed.compiled_files.empty() &&
            range.contains("/" + source.filename().string()) &&
            range.contains(contents.get_root().native())) {
          paths.insert("__FILE__ in " + source_name);
        }
      }
    }
  }
  return {paths.begin(), paths.end()};
}

}  // namespace cukiln::bundle
