// The settings that a test needs from the project, on a machine that has only the bundle.
#pragma once
#include "bundle/manifest.h"
#include "plan/plan.h"

namespace cukiln::bundle {

/// Whether the test gets its whole toolkit: it has `toolkit = true`, or uses `{cuda_root}`.
bool needs_toolkit(const TestJob& test);

/// Sets the manifest's toolkit settings, secret and credential names and cache size, and the
/// constraints of its test jobs. Requires `manifest.platform` and `manifest.jobs`.
void add_job_settings(const config::Config& config, const plan::Plan& plan, Manifest& manifest);

}  // namespace cukiln::bundle
