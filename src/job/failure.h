// Separates failures of the machine or a service, which have exit status 3, from the project's.
#pragma once
#include <exception>

#include "base/error.h"

namespace cukiln::job {

/// Returns the problem that `error` reports. A system error that no project can cause, such as a
/// full disk, has Exit::kIncomplete.
Problem classify_exception(const std::exception& error);

/// Throws `error` again with Exit::kIncomplete, unless it has Exit::kUsage.
[[noreturn]] void throw_infrastructure_error(const std::exception& error);

/// Returns `work()`. Requires that `work` runs none of the project's code, since any failure of it
/// counts as one of the infrastructure.
template <class Work>
auto run_infrastructure_work(const Work& work) {
  try {
    return work();
  } catch (const std::exception& error) {
    throw_infrastructure_error(error);
  }
}

}  // namespace cukiln::job
