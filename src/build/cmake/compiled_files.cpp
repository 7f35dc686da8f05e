#include "build/cmake/compiled_files.h"

#include <map>
#include <unordered_set>

#include "build/cmake_reads.h"
#include "compile/depfile.h"
#include "cuda/object_file.h"
#include "platform/mapped_file.h"

namespace cukiln::build {
namespace {

bool is_file(const fs::path& path) {
  std::error_code error;
  return fs::is_regular_file(path, error);
}

std::string get_generator(const fs::path& tree) {
  return cache_entry(read_if_present(tree / "CMakeCache.txt").value_or(""), "CMAKE_GENERATOR");
}

/// Returns the files in the targets' object directories, CMakeFiles/NAME.dir.
Strings list_target_files(const fs::path& tree) {
  Strings files;
  const std::string directories =
      read_if_present(tree / "CMakeFiles/TargetDirectories.txt").value_or("");
  for (const std::string_view directory : lines(directories)) {
    std::error_code error;
    for (const auto& entry : fs::recursive_directory_iterator(std::string(directory), error)) {
      if (entry.is_regular_file()) files.push_back(entry.path());
    }
  }
  return files;
}

// Version 4 of .ninja_deps: a signature and the version, then records that each start with their
// 32-bit size. A path record has the path, padded with NULs to 4 bytes, and a checksum; its id is
// its position. A record whose size has the top bit set has the id of an output, a 64-bit time, and
// the ids of the inputs, and replaces any earlier one for that output. `ninja -t deps` prints the
// same, but takes longer than the rest of a rebuild in which CUDA's headers are listed per object.
// Returns the outputs that have dependencies.
std::unordered_set<std::string> read_ninja_dependencies(const fs::path& tree,
                                                        CompiledFiles& files) {
  constexpr std::string_view kSignature("# ninjadeps\n\4\0\0\0", 16);
  constexpr std::uint32_t kDependencyBit = 1U << 31;
  if (!fs::exists(tree / ".ninja_deps")) return {};
  const platform::MappedFile log(tree / ".ninja_deps");
  std::string_view bytes = log.bytes();
  if (!bytes.starts_with(kSignature)) return {};
  bytes.remove_prefix(kSignature.size());

  std::vector<std::string_view> paths;
  std::map<std::uint32_t, std::string_view> inputs_by_output;
  while (bytes.size() >= 4) {
    const auto header = cuda::number_at<std::uint32_t>(bytes, 0);
    const std::uint32_t size = header & ~kDependencyBit;
    if (size < 4 || size > bytes.size() - 4) break;  // Ninja drops a truncated record too.
    const std::string_view record = bytes.substr(4, size);
    bytes.remove_prefix(4 + size);
    if ((header & kDependencyBit) == 0) {
      paths.push_back(record.substr(0, std::min<std::size_t>(record.find('\0'), size - 4)));
    } else if (size >= 12) {
      inputs_by_output[cuda::number_at<std::uint32_t>(record, 0)] = record.substr(12);
    }
  }
  std::unordered_set<std::string> outputs;
  std::vector<bool> is_header(paths.size());
  for (const auto& [output, inputs] : inputs_by_output) {
    if (inputs.size() < 4) continue;
    outputs.insert(tree / paths.at(output));
    files.sources.insert(tree / paths.at(cuda::number_at<std::uint32_t>(inputs, 0)));
    for (std::size_t offset = 4; offset + 4 <= inputs.size(); offset += 4) {
      is_header.at(cuda::number_at<std::uint32_t>(inputs, offset)) = true;
    }
  }
  for (std::size_t id = 0; id < paths.size(); ++id) {
    if (is_header[id]) files.headers.insert(tree / paths[id]);
  }
  return outputs;
}

void read_make_depfile(const std::string& depfile, CompiledFiles& files) {
  // make compiles in the directory that contains the target's CMakeFiles.
  const fs::path directory = depfile.substr(0, depfile.rfind("/CMakeFiles/"));
  const Strings names = compile::parse_depfile(read_file(depfile));
  for (const std::string& name : names) {
    if (!name.ends_with(':'))
      (name == names[0] ? files.sources : files.headers).insert(directory / name);
  }
}

void find_named_files(std::string_view rules, const fs::path& tree, const fs::path& source_root,
                      std::set<std::string>& files) {
  constexpr std::string_view kDelimiters = " \"',;:=|)\\\n";
  std::unordered_set<std::string> tested;
  for (const std::string_view raw_line : lines(rules)) {
    // An object's source counts only if the object was built, and then the compiler listed it.
    if (raw_line.starts_with("build ") &&
        (raw_line.contains("_COMPILER__") || raw_line.contains("_SCAN__")))
      continue;
    const std::string line = replace_all(replace_all(raw_line, "$ ", " "), "\\ ", " ") + "\n";
    for (const std::string& prefix : {source_root.native() + "/", std::string("../")}) {
      for (std::size_t start = 0; (start = line.find(prefix, start)) != std::string::npos;) {
        // A path may contain a delimiter, so each of the first few is tried as its end.
        std::size_t end = start + prefix.size();
        const std::size_t next = line.find_first_of(kDelimiters, end);
        for (int attempt = 0; attempt < 6 && end < line.size(); ++attempt, ++end) {
          end = line.find_first_of(kDelimiters, end);
          const std::string path = line.substr(start, end - start);
          if (path.starts_with(tree.native())) break;
          if (tested.insert(path).second && is_file(tree / path)) files.insert(tree / path);
        }
        start = next;
      }
    }
  }
}

}  // namespace

CompiledFiles list_compiled_files(const fs::path& tree) {
  CompiledFiles files;
  const std::string generator = get_generator(tree);
  const bool is_ninja = generator.starts_with("Ninja");
  if (!is_ninja && !generator.ends_with("Makefiles")) {
    return {.incomplete_reason = fmt("the {} generator", generator)};
  }
  const auto listed_outputs =
      is_ninja ? read_ninja_dependencies(tree, files) : std::unordered_set<std::string>();
  for (const std::string& file : list_target_files(tree)) {
    // Precompiled headers, PTX and cubins have depfiles too.
    if (!is_ninja && file.ends_with(".d")) read_make_depfile(file, files);
    // An assembler writes no depfile. Device linking needs none.
    const bool is_object =
        file.ends_with(kWindows ? ".obj" : ".o") && !file.contains("/cmake_device_link.");
    if (is_object && !(is_ninja ? listed_outputs.contains(file) : is_file(file + ".d"))) {
      files.incomplete_reason = "the compiler of " + fs::path(file).filename().string();
    }
  }
  return files;
}

std::set<std::string> list_rule_files(const fs::path& tree, const fs::path& source_root) {
  Strings rule_paths = {tree / "build.ninja", tree / "CMakeFiles/rules.ninja",
                        tree / "CMakeFiles/Makefile.cmake"};
  for (const std::string& file : list_target_files(tree)) {
    if (file.ends_with(".make") || file.ends_with(".rsp") || file.ends_with("link.txt"))
      rule_paths.push_back(file);
  }
  std::set<std::string> files;
  for (const std::string& path : rule_paths) {
    find_named_files(read_if_present(path).value_or(""), tree, source_root, files);
  }
  return files;
}

}  // namespace cukiln::build
