// Completion in shells. Each shell's script only asks `cukiln complete`, so the candidates always
// fit the executable and the project at hand.
#pragma once
#include <string>

#include "cli/command.h"

namespace cukiln::cli {

/// Throws for a shell that has none.
std::string completion_script(const std::string& shell);

/// What `word` may become after the words `before` it, one a line, with its help after a tab.
/// Nothing leaves it to the shell, which offers files.
std::string candidates(const Commands& commands, const Strings& before, const std::string& word);

}  // namespace cukiln::cli
