// Makes a result that the first level did not have, reusing what the other two do.
#pragma once
#include "compile/host_compiler.h"
#include "compile/results.h"
#include "compile/steps.h"
#include "platform/file_status.h"

namespace cukiln::compile {

struct Assembled {
  Result result;      ///< Its output is stored, and is also at Recipe::output().
  std::string doubt;  ///< Why its manifest cannot vouch for it; empty if it can.
  bool cutoff_works = true;
};

/// `steps` runs `recipe`. `started` is a time before any source was read.
Assembled assemble(const Request& request, Recipe& recipe, const HostCompiler& compiler,
                   Steps& steps, platform::FileTime started);

/// The recipe and what the host compiler makes of it, spelled alike in every checkout.
Digest digest_of_plan(const Recipe& recipe, const HostCompiler& compiler, const Setting& setting);

}  // namespace cukiln::compile
