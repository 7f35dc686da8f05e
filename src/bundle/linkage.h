// What a 64-bit program or library asks of the loader.
#pragma once
#include <cstdint>
#include <optional>
#include <string>

#include "base/files.h"
#include "base/text.h"

namespace cukiln::bundle {

struct Linkage {
  bool program = false;  ///< As opposed to a library or GPU code.
  bool cubin = false;
  Strings needed;
  Strings versions;  ///< The symbol versions that it needs, such as GLIBCXX_3.4.30.
  Strings search;    ///< Its RUNPATH, or else its RPATH, as written.
  /// Where the tag of an RPATH is in the file. Unlike a RUNPATH, it overrules LD_LIBRARY_PATH.
  std::optional<std::uint64_t> rpath_tag;
};

/// Nothing for a file of another kind, or a damaged one.
std::optional<Linkage> read_elf_linkage(const fs::path& file);
/// `needed` is in lower case, and has the DLLs that are loaded late too.
std::optional<Linkage> read_pe_linkage(const fs::path& file);

/// Of this system's programs and libraries, and of GPU code.
inline std::optional<Linkage> read_linkage(const fs::path& file) {
  const auto elf = read_elf_linkage(file);
  return elf || !kWindows ? elf : read_pe_linkage(file);
}

/// Whether a file's name is that of a shared library or a Python extension.
inline bool names_library(const fs::path& file) {
  return kWindows ? file.extension() == ".dll" || file.extension() == ".pyd"
                  : file.filename().native().contains(".so");
}

/// Turns the RPATH whose tag is at that offset into a RUNPATH.
void demote_rpath(const fs::path& file, std::uint64_t tag);

}  // namespace cukiln::bundle
