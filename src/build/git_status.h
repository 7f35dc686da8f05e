// Keeps the lock that cukiln created out of what a build learns from git.
#pragma once
#include "platform/system.h"

namespace cukiln::build {

/// If cukiln.lock in `project` is untracked, makes git in `environment` ignore it, so that `git
/// status` reports a clean tree. Writes `excludes_file`.
void ignore_untracked_lock(const fs::path& project, const fs::path& excludes_file,
                           platform::Environment& environment);

}  // namespace cukiln::build
