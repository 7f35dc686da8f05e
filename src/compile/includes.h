// Records what preprocessing depended on: the files that it read, and every place where a new
// header would have been found first.
#pragma once
#include "compile/host_compiler.h"
#include "compile/manifest.h"

namespace cukiln::compile {

struct Reading {
  Strings files;
  std::string generated;  ///< The text of temporary files that were read as well.
  /// Of the preprocessed text. One that no file spells came from the clock, however it was asked
  /// for.
  std::set<std::string> clock_strings;
  bool may_use_precompiled = false;
};

/// Returns why that may not be all, or nothing.
std::string record_includes(ManifestWriter& manifest, const Setting& setting,
                            const HostCompiler& compiler, const HostCommand& command,
                            const Reading& reading);

}  // namespace cukiln::compile
