// Turning what a job made into its bundle.
#pragma once
#include <set>

#include "build/products.h"
#include "plan/plan.h"
#include "platform/file_status.h"
#include "project/sources.h"

namespace cukiln::bundle {

struct Packed {
  fs::path archive;
  bool rewritten = false;            ///< False if the bundle from the last run was still right.
  platform::FileTime gpu_code_made;  ///< When a rewritten bundle's own GPU code last changed.
  Strings notes;
  Digest fingerprint;  ///< Covers the sources, the inputs of the build and all that is bundled.
};

/// Writes the bundle of a build or a merge, or of a test that has no build. Throws if a test's
/// `files` name nothing, or if a runner cannot run the GPU code.
Packed pack(const config::Config& config, const plan::Plan& plan, const plan::Job& job,
            const build::Products& products, const project::Sources& sources,
            const Digest& source_digest);
/// Returns the inputs of the job's last bundle that are not sources, without the tests' `files`.
project::InputStates load_build_inputs(const config::Config& config, const std::string& job_id);

/// A bundle of the same build from an earlier run.
struct StoredBundle {
  fs::path archive;
  std::set<std::string> source_members;  ///< Those that are unmodified files of the checkout.
  project::InputStates inputs;           ///< As load_build_inputs returned them.
};

/// Writes the job's bundle from a stored one. Its source members and the tests' `files` are taken
/// as they are now. Returns the fingerprint, or nothing if only building can give the bundle.
std::optional<Digest> repack(const config::Config& config, const plan::Plan& plan,
                             const plan::Job& job, const StoredBundle& stored,
                             const project::Sources& sources, const Digest& source_digest);

}  // namespace cukiln::bundle
