#include "base/error.h"

#include <cerrno>
#include <system_error>

#include "base/system_errors.h"

namespace cukiln {

std::string describe(const std::exception& error) {
  std::string text = error.what();
  if (const auto* ours = dynamic_cast<const Error*>(&error)) {
    const Problem& problem = ours->problem();
    if (!problem.place.empty()) text += "\n  --> " + problem.place;
    if (!problem.cause.empty()) text += "\n  cause: " + problem.cause;
    if (!problem.hint.empty()) text += "\n  hint: " + problem.hint;
  }
  return text;
}

bool is_machine_error(const std::error_code& code) {
  using enum std::errc;
  for (const std::errc condition :
       {no_space_on_device, read_only_file_system, io_error, not_enough_memory, too_many_files_open,
        too_many_files_open_in_system}) {
    if (code == condition) return true;
  }
#ifdef EDQUOT
  return code == std::error_condition(EDQUOT, std::generic_category()) ||
         code == std::error_code(EDQUOT, std::system_category());
#else
  return false;
#endif
}

void throw_errno(const std::string& action) {
  const std::error_code code(errno, std::generic_category());
  throw Error({.message = "cannot " + action + ": " + code.message(),
               .exit = is_machine_error(code) ? Exit::kIncomplete : Exit::kFailed});
}

}  // namespace cukiln
