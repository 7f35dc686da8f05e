#include "job/failure.h"

#include <new>
#include <system_error>

#include "base/system_errors.h"

namespace cukiln::job {

Problem classify_exception(const std::exception& error) {
  if (const auto* known = dynamic_cast<const Error*>(&error)) return known->problem();
  const auto* system = dynamic_cast<const std::system_error*>(&error);
  const bool is_infrastructure =
      dynamic_cast<const std::bad_alloc*>(&error) != nullptr ||
      (system != nullptr &&
       (is_machine_error(system->code()) || system->code() == std::errc::permission_denied));
  return {.message = error.what(), .exit = is_infrastructure ? Exit::kIncomplete : Exit::kFailed};
}

void throw_infrastructure_error(const std::exception& error) {
  Problem problem = classify_exception(error);
  if (problem.exit != Exit::kUsage) problem.exit = Exit::kIncomplete;
  if (dynamic_cast<const std::system_error*>(&error) != nullptr) {
    problem.hint = "check that CUKILN_HOME is writable by this user and has free space";
  }
  throw Error(std::move(problem));
}

}  // namespace cukiln::job
