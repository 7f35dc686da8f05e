#include "platform/visual_studio.h"

#include "base/error.h"

namespace cukiln::platform {

std::vector<Toolset> visual_studio_toolsets(const std::string& /*platform*/) { return {}; }

void enter_toolset(Environment& /*env*/, const Toolset& /*toolset*/) {
  throw Error("Visual Studio's compilers run only on Windows");
}

}  // namespace cukiln::platform
