// Comparing an unpacked bundle with its manifest.
#pragma once
#include "bundle/manifest.h"

namespace cukiln::bundle {

/// Stores the digest of `manifest_text` under `root`, so that rescan_bundle can detect an edit.
void record_manifest_digest(const fs::path& root, std::string_view manifest_text);
/// Updates the files, modes, links and directories in `manifest` to those under `root`, and returns
/// the names that differed. A missing file keeps its entry, with an empty digest.
Strings rescan_bundle(const fs::path& root, Manifest& manifest);

}  // namespace cukiln::bundle
