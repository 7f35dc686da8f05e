#include "bundle/job_settings.h"

#include <algorithm>

#include "base/masking.h"
#include "build/python.h"
#include "job/environment.h"
#include "toolkit/lock_file.h"

namespace cukiln::bundle {

bool needs_toolkit(const TestJob& test) {
  return test.test.value("toolkit", false) || test.test.dump().contains("{cuda_root}");
}

void add_job_settings(const config::Config& config, const plan::Plan& plan, Manifest& manifest) {
  manifest.secret_names = config.secrets;
  manifest.credential_names = job::get_credential_names(config);
  manifest.cache_size = config.cache_size.value_or(0);
  for (TestJob& test : manifest.jobs) {
    const auto planned = std::ranges::find(plan.jobs, test.id, &plan::Job::id);
    if (planned == plan.jobs.end()) continue;
    test.constraints = build::get_test_constraints(config, plan, *planned, test.cuda);
  }

  const toolkit::Request request = toolkit::request_for(config, "", manifest.platform);
  const bool installs_toolkit = std::ranges::any_of(manifest.jobs, needs_toolkit);
  std::vector<toolkit::Pin> pins = toolkit::read_all_pins(config.project);
  std::erase_if(pins, [&](const toolkit::Pin& pin) {
    return pin.spec.platform != manifest.platform || (pin.spec.is_toolkit() && !installs_toolkit);
  });
  manifest.toolkit = {.source = request.source,
                      .components = request.components,
                      .patches = request.patches,
                      .pins = pins.empty() ? "" : toolkit::format_pins(std::move(pins))};
  if (!installs_toolkit) return;
  manifest.toolkit.image = request.image;
  // A command with a password in a URL stays in the project.
  if (mask_urls(request.command) == request.command) manifest.toolkit.command = request.command;
}

}  // namespace cukiln::bundle
