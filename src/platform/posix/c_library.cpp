#include "platform/c_library.h"

#include <gnu/libc-version.h>

namespace cukiln::platform {

std::string glibc_version() { return gnu_get_libc_version(); }

}  // namespace cukiln::platform
