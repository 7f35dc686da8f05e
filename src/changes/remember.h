// Keeping what a run showed, for later runs with `--since`.
#pragma once
#include <span>

#include "changes/since.h"
#include "project/sources.h"
#include "runner/results.h"

namespace cukiln::changes {

using Learned = std::map<std::string, Record>;  ///< By job id.

/// What each of these builds and merges read. They have just passed here; their bundles go to the
/// store. One that cannot be learned is left out, with a warning.
Learned learn(const config::Config& config, const plan::Plan& plan, const Strings& ids);

/// Records the jobs that passed, and those that were skipped, as passing on the sources of HEAD,
/// and those that failed as failing.
/// Does nothing unless the checkout holds exactly those. `inputs_of` is asked for the builds and
/// merges that have no record yet.
void remember(const config::Config& config, const plan::Plan& plan,
              std::span<const runner::JobResult> results, const Narrowing& narrowing,
              const std::function<Learned(const Strings&)>& inputs_of);

/// Makes the job's bundle from the stored one and the tests' `files` as they are now. Returns its
/// fingerprint, or nothing if it has to be built instead.
std::optional<Digest> restore_bundle(const config::Config& config, const plan::Plan& plan,
                                     const plan::Job& job, const Digest& key,
                                     const project::Sources& sources, const Digest& source_digest);

/// The files that these builds read, from the record of HEAD or else from their last build here.
Strings list_inputs(const config::Config& config, std::span<const plan::Job> builds);

}  // namespace cukiln::changes
