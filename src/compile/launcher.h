// cukiln in front of a compiler: `cukiln nvcc …`, `cukiln /path/to/g++ …`, or a link named `nvcc`.
#pragma once
#include "base/files.h"
#include "base/text.h"

namespace cukiln::compile {

/// Beside a link named `nvcc`, a file of this name holds the path of the compiler that it stands
/// for.
inline constexpr const char* kRealCompilerFile = ".nvcc-path";

/// Set for what the launcher starts, so that a compiler that leads back here is not cached twice.
inline constexpr const char* kInsideVariable = "CUKILN_INSIDE_LAUNCHER";

/// Whether `word`, a command's first, names a compiler. Any path does.
bool names_compiler(std::string_view word);

/// The compiler that `name` means, looking past links to cukiln. Throws if there is none.
fs::path real_compiler(const std::string& name);

/// Does what the command would, through the cache if it can, and returns its exit status.
int launch(Strings command);

}  // namespace cukiln::compile
