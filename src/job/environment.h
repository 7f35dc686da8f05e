// The variables of a job. Builds, checks and tests all take these steps, in this order:
// inherit_environment, set_variables, their toolkit and tools, restore_variables.
#pragma once
#include <span>

#include "config/config.h"
#include "platform/system.h"

namespace cukiln::job {

/// Returns this process's environment without the variables in `withheld_names`, and without those
/// that make a test framework select, shard or report differently.
platform::Environment inherit_environment(const Strings& withheld_names);

/// Returns the config's `env` with `placeholders` substituted.
config::Variables expand_variables(config::Variables variables,
                                   const config::Variables& placeholders);
void set_variables(platform::Environment& environment, const config::Variables& variables);
/// Sets `variables` again, so that they override what cukiln has set since. A search path such as
/// PATH keeps the directories that cukiln put before the config's.
void restore_variables(platform::Environment& environment, const config::Variables& variables);

/// Puts `directories` first in the search path `name`, in their order.
void prepend_directories(platform::Environment& environment, const std::string& name,
                         std::span<const fs::path> directories);

/// Returns the names of the variables that the project's remote cache reads. Checks and tests do
/// not get them.
Strings get_credential_names(const config::Config& config);

/// Returns the variables of `environment` that are secret: those in `secret_names`, the credentials
/// of any kind of remote cache, and those with a name such as `CI_JOB_TOKEN` or `DB_PASSWORD`.
config::Variables find_secrets(const platform::Environment& environment,
                               const Strings& secret_names);
/// Returns the values to mask in the output of a job: the secrets of this process's environment,
/// including withheld ones, and those among `configured`, the job's `env`.
Strings get_secret_values(const Strings& secret_names, const config::Variables& configured = {});

}  // namespace cukiln::job
