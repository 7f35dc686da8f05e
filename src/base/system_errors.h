// Which errors of the operating system are the machine's fault.
#pragma once
#include <system_error>

namespace cukiln {

/// Whether `code` reports an exhausted resource, or a read-only or failing file system.
bool is_machine_error(const std::error_code& code);

}  // namespace cukiln
