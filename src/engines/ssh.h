// Building here, and testing on other machines through the user's own `ssh`.
#pragma once
#include "engines/local.h"

namespace cukiln::engines {

/// As run_locally. `host` is [USER@]HOST[:PORT] or a runner's name, and takes the tests whose
/// runner has no `ssh` of its own.
LocalRun run_over_ssh(const config::Config& config, const plan::Plan& plan,
                      std::span<const plan::Job> jobs, LocalOptions options,
                      const std::string& host);

/// The host's side: serves one connection on stdin and stdout, and ends all that it started as
/// soon as that is gone.
void serve_ssh_client();

}  // namespace cukiln::engines
