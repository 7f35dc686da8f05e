// Noticing that a file in a folder of the store was lost, cut short or changed.
#pragma once
#include <functional>

#include "base/files.h"

namespace cukiln::toolkit {

/// Writes a checksum of each file and link into the folder; `covers` may leave some out.
void seal(const fs::path& folder,
          const std::function<bool(const fs::directory_entry&)>& covers = {});
/// Reads only the files that were touched since the last look. Files that were added do not count.
bool is_intact(const fs::path& folder);

}  // namespace cukiln::toolkit
