// Splits an nvcc command that has several sources, or that links too, into one compile for each
// source and a link.
//
// The split is used only if nvcc's dry runs of the parts list the same steps as its dry run of the
// whole command, apart from the names of temporary files.
#pragma once
#include <vector>

#include "compile/recipe.h"

namespace cukiln::compile {

struct SplitCommand {
  struct Part {
    Strings argv;
    Messages driver_messages;  ///< nvcc's own, with which this part's messages start.
  };
  std::vector<Part> compiles;
  std::optional<Part> link;
  Messages driver_messages;  ///< What nvcc itself prints for the whole command.
};

/// Requires `request.splittable_sources`. The objects for a link go into `temporary_directory`.
/// Throws Uncacheable if the parts would not do the same as the whole.
SplitCommand split_command(const Request& request, const fs::path& temporary_directory);

/// Returns the `messages` of `part` without nvcc's own. Throws Uncacheable if those are missing.
Messages remove_driver_messages(Messages messages, const SplitCommand::Part& part);

}  // namespace cukiln::compile
