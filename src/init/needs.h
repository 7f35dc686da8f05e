// What a project's sources and build files ask of a toolkit.
#pragma once
#include <optional>
#include <set>
#include <string>

#include "cuda/arch.h"
#include "cuda/version.h"
#include "init/sketch.h"

namespace cukiln::init {

struct Needs {
  std::set<std::string> components;
  std::set<std::string> sure_components;  ///< Those that no condition guards.
  std::optional<cuda::Arch> fixed_arch;   ///< The oldest that nvcc gets whatever `archs` says.
  std::map<int, std::string> old_calls;   ///< By the CUDA major that dropped it, where one is made.

  /// Empty if that version can build the project, as far as this tells.
  [[nodiscard]] std::string objection_to(const cuda::Version& version) const;
};

Needs needs_of(const Project& project, const Sketch& sketch);

}  // namespace cukiln::init
