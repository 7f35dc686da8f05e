// A gcc or clang command line, whether a user typed it or nvcc did. Only options known to read and
// write no other file are accepted.
#pragma once
#include <string>

#include "base/text.h"

namespace cukiln::compile {

struct HostCommand {
  std::string program;
  Strings flags;  ///< All but the mode, the source, the output and the two lists below.
  Strings forced_includes;
  Strings dependency_flags;  ///< -MD, -MT and the like, but not -MF.
  std::string source;
  std::string output;
  std::string depfile;
  bool compiles = false;  ///< It has -c.
  std::string refusal;    ///< Why it cannot be cached.

  bool debug = false;  ///< The object describes its sources and folder.
  bool lto = false;
  bool enables_modules = false;  ///< It has -fmodules or -fmodules-ts.
  std::string module_mapper;
  /// Line numbers and paths can reach the object by other ways than the preprocessed text.
  bool records_positions = false;
  Strings include_directories;  ///< The values of -I, -isystem, -iquote and -idirafter.
  Strings macros;               ///< Each -D, as "NAME VALUE".

  [[nodiscard]] bool uses_module_options() const;
  /// The program, flags and forced includes.
  [[nodiscard]] Strings common_words() const;
};

HostCommand parse_host_command(const Strings& words);

}  // namespace cukiln::compile
