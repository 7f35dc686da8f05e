// Dependency files, in make's syntax.
#pragma once
#include <span>

#include "compile/preprocessed.h"
#include "compile/request.h"

namespace cukiln::compile {

/// What nvcc writes after the target, given the files of all its passes in order.
std::string nvcc_dependencies(std::span<const IncludedFile> files, const Request& request);

/// The prerequisites of the one rule that gcc or clang wrote.
Strings parse_depfile(std::string_view text);

}  // namespace cukiln::compile
