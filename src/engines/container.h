// Running a test job inside its runner's container.
#pragma once
#include "config/runner.h"
#include "runner/results.h"

namespace cukiln::engines {

/// Returns Docker or else Podman, from PATH.
std::optional<fs::path> find_container_engine();

/// Starts this executable in the image, with Docker or Podman, on the job's bundle. `result` holds
/// the job's id, kind and fingerprint, and is returned with a reason if no result comes back.
runner::JobResult test_in_container(const config::Container& container, const fs::path& archive,
                                    runner::JobResult result);

}  // namespace cukiln::engines
