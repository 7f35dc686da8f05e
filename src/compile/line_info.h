// With line information, ptxas writes each source file's size and time of modification into the
// cubin, so a fresh checkout changes the result though no text does.
#pragma once
#include <cstdint>
#include <string>
#include <vector>

#include "base/files.h"

namespace cukiln::compile {

struct SourceTime {
  std::string path;
  std::uint64_t seconds = 0;
  std::uint64_t size = 0;
};

/// The files that PTX names in `.file` directives, as they are now.
std::vector<SourceTime> source_times(const fs::path& ptx);

/// Their times as text, to be stored beside a cubin.
std::string times_text(const std::vector<SourceTime>& files);

/// Gives a cubin that was made at the times `before` the present ones. False if that cannot be done
/// in place.
bool update_source_times(const fs::path& cubin, const std::vector<SourceTime>& files,
                         const std::string& before);

}  // namespace cukiln::compile
