// Only the SSH engine talks through links, and it works between Linux machines alone.
#include "platform/link.h"

#include "base/error.h"

namespace cukiln::platform {
namespace {

[[noreturn]] void refuse() {
  throw Error({.message = "the SSH engine does not run on Windows", .exit = Exit::kUsage});
}

}  // namespace

Link Link::pipe() { refuse(); }
Link Link::standard() { refuse(); }
bool Link::read(std::string&, std::optional<std::chrono::milliseconds>) const { refuse(); }
bool Link::write(std::string_view) const { refuse(); }

}  // namespace cukiln::platform
