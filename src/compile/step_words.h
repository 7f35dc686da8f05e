// What one of nvcc's commands does, and which files it reads and writes, from its words alone.
// Files are found by their role, never by position. All of it throws Uncacheable when in doubt.
#pragma once
#include <functional>

#include "compile/recipe.h"

namespace cukiln::compile {

/// The step with its role and outputs.
Step read_step(Strings words);

/// Whether its outputs are known, and all in `folder`.
bool writes_within(const Step& step, const fs::path& folder);

/// Fills in the inputs of a step other than the host compiler's. Each file that it names must be
/// an output, or be in `folder` and pass `is_made`.
void find_inputs(Step& step, const fs::path& folder,
                 const std::function<bool(const std::string&)>& is_made);

/// Whether a ptxas step writes its own command line, file names and all, into the cubin.
bool writes_debug_cubin(const Step& step);

/// `text`, with zeros for the process id that nvcc puts into temporary names.
std::string with_fixed_names(std::string text);

}  // namespace cukiln::compile
