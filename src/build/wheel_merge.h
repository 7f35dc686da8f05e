// One wheel for several CUDA majors.
#pragma once
#include <string>
#include <vector>

#include "base/files.h"

namespace cukiln::build {

struct MajorWheel {
  int major;
  fs::path path;
};

/// Throws if nothing about the wheel tells.
int cuda_major_of(const fs::path& wheel);

/// Writes the wheel into `folder`, and returns its path. Each major's copy of `package`, or of
/// every top package if that is empty, goes into a `cuNN` folder inside it. Throws unless the
/// wheels agree in name, version, tags and the files outside those packages.
fs::path merge_wheels(const std::vector<MajorWheel>& inputs, const fs::path& folder,
                      const std::string& package);

}  // namespace cukiln::build
