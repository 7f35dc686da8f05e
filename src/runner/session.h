// What all the tests of one job share.
#pragma once
#include <string>

#include "bundle/open.h"
#include "config/test.h"
#include "platform/system.h"
#include "runner/baseline.h"
#include "runner/test.h"
#include "runner/test_job.h"
#include "store/store.h"

namespace cukiln::runner {

/// Windows loads the driver from its own folder alone, so nothing can stand in front of it there.
inline constexpr bool kHasObserver = !kWindows;

struct Session {
  const bundle::Bundle& bundle;
  const bundle::TestJob& job;
  const Options& options;
  config::Test config;
  fs::path scratch;  ///< Removed after the job.

  // Set by prepare.
  platform::Environment env;
  config::Variables placeholders;
  toolkit::Paths tool_dirs;
  Strings secrets;  ///< The values to mask in output, including withheld credentials.
  toolkit::Request toolkit_request;  ///< Where the job's toolkit and tools come from.

  // Set by prepare_gpu.
  Gpus gpus;
  fs::path tool;  ///< The mode's program, or CUPTI's library.
  Baseline baseline;

  [[nodiscard]] const std::string& platform() const { return bundle.manifest.platform; }
  [[nodiscard]] fs::path dir() const { return (bundle.project() / config.dir).lexically_normal(); }
  [[nodiscard]] fs::path observer_dir() const { return scratch / "driver"; }
  [[nodiscard]] bool sanitizes() const { return job.mode.ends_with("check"); }
  [[nodiscard]] bool profiles() const { return job.mode == "ncu" || job.mode == "cupti"; }
  /// The environment of one of the tests.
  [[nodiscard]] platform::Environment env_of(const Test& test) const;
  /// In seconds; 0 for none.
  [[nodiscard]] double timeout_of(const Test& test) const {
    return test.properties.timeout.value_or(config.timeout);
  }
};

/// Thrown when the machine, not the project, is at fault.
class BrokenRunner : public Error {
 public:
  using Error::Error;
};

/// Installs the tools and the Python packages, and runs `setup`. Throws BrokenRunner for a failure
/// of the machine or a package index.
void prepare(Session& session);
/// Checks that the code of `tests` and the job's tools work on `gpus`, and readies the observer.
void prepare_gpu(Session& session, const Tests& tests, const Gpus& gpus, Strings& notes);

/// Opens the store with the project's `[cache]` settings, also on a machine with only the bundle.
store::Store open_store(const Session& session);

/// Whether one of `tools` is `name`, in any version.
bool names_tool(const Strings& tools, const std::string& name);
std::optional<fs::path> cupti_in(const fs::path& folder);
/// Runs a step of the set-up in the test's folder, and throws with its output unless it succeeds.
/// `log_file` is as in job::Step.
void run_step(const Session& session, const Strings& argv, const std::string& what,
              const fs::path& log_file = {});

}  // namespace cukiln::runner
