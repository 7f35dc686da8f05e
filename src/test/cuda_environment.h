// Gives a test the CUDA libraries of its bundle, also through dlopen and CUDA_HOME, and none of
// another release that the machine has.
#pragma once
#include <set>
#include <string>

#include "runner/session.h"

namespace cukiln::test {

class CudaEnvironment {
 public:
  /// Changes `session.env`, which must not have the config's `env` yet.
  explicit CudaEnvironment(runner::Session& session);

  /// Makes the loader fail for each of the machine's libraries that the test has no copy of. Call
  /// it after the test's Python packages are installed.
  void block_machine_libraries(const runner::Session& session) const;

 private:
  std::set<std::string> machine_libraries_;  ///< File names.
  fs::path blocking_directory_;
};

}  // namespace cukiln::test
