// Caching for a host compiler that cukiln cannot stand in for, such as cl.exe.
//
// The real nvcc then runs the compile, and so does all that concerns the host compiler in its own
// way. It is started under a second name, beside a profile that leads its calls of cudafe++, cicc
// and ptxas to cukiln. Those steps are cached, with the early cutoff; the whole result is not.
#pragma once
#include "compile/journal.h"
#include "compile/request.h"

namespace cukiln::compile {

/// In the environment of those calls: the compile's temporary folder, and the folder of the links
/// through which they come.
inline constexpr const char* kShadowFolderVariable = "CUKILN_SHADOW_FOLDER";
inline constexpr const char* kShadowToolsVariable = "CUKILN_SHADOW_TOOLS";
/// Where the real profile says that cicc is; empty if it is on PATH.
inline constexpr const char* kShadowCiccVariable = "CUKILN_SHADOW_CICC";
inline constexpr std::array kShadowedTools{"cudafe++", "cicc", "ptxas"};
/// In the temporary folder: nvcc, the source and the output, a line each; and the steps' events.
inline constexpr const char* kShadowRequestFile = "request";
inline constexpr const char* kShadowEventsFile = "events";

struct Shadowed {
  Event event;
  int status = 0;  ///< nvcc's.
};

/// Runs the compile to its end. Throws, before anything is printed, if the plain nvcc must.
Shadowed compile_in_shadow(const Request& request);

/// Does what `command`, a call of one of kShadowedTools, would. Returns its exit status.
int run_shadowed_step(Strings command);

}  // namespace cukiln::compile
