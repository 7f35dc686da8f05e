// Opening a bundle on any machine.
#pragma once
#include "bundle/manifest.h"

namespace cukiln::bundle {

struct Bundle {
  fs::path root;
  Manifest manifest;  ///< With absolute paths under `root` in place of kRoot.

  /// The copy of the project folder, which holds `files`. It always exists.
  [[nodiscard]] fs::path project() const { return root / "project"; }
};

/// Unpacks into `folder`, which should be empty or missing.
Bundle open(const fs::path& archive, const fs::path& folder);
/// A bundle that is already unpacked. If its files differ from its manifest, this warns, and the
/// returned manifest describes the files as they are, with a fingerprint that no sources have.
Bundle open_folder(const fs::path& folder);
/// Reads only the start of the archive, or an unpacked bundle's manifest. Paths keep kRoot.
Manifest read_manifest(const fs::path& archive);

}  // namespace cukiln::bundle
