// Microsoft's compilers, which work only in the environment that their set-up script makes.
#pragma once
#include <string>
#include <vector>

#include "platform/system.h"

namespace cukiln::platform {

struct Toolset {
  fs::path installation;  ///< Of Visual Studio or its Build Tools.
  std::string version;    ///< "14.44.35207", whose _MSC_VER is 1944.
  std::string platform;   ///< What it compiles for: "win-64" or "win-arm64".
  fs::path compiler;      ///< cl.exe.
};

/// Those that run here and compile for `platform`, newest first. None on Linux.
std::vector<Toolset> visual_studio_toolsets(const std::string& platform);
/// Changes `env` as vcvarsall.bat does for the toolset. Throws, with its output, if that fails.
void enter_toolset(Environment& env, const Toolset& toolset);

}  // namespace cukiln::platform
