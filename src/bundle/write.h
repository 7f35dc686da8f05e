// The last step of packing: digests and images into the manifest, and all of it into the archive.
#pragma once
#include "base/archive.h"
#include "bundle/libraries.h"
#include "bundle/manifest.h"
#include "project/workspace.h"

namespace cukiln::bundle {

/// Replaces the bundle of `manifest.id`. Large libraries from outside the project that have not
/// changed are neither read nor compressed again, but copied from the bundle that is replaced.
void write_bundle(const project::Workspace& workspace, Manifest& manifest, Packing packing,
                  const Rpaths& rpaths = {});

}  // namespace cukiln::bundle
