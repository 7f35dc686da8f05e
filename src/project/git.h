// The one way to run git.
#pragma once
#include <optional>

#include "platform/process.h"

namespace cukiln::project {

/// Returns the command that runs git in `directory`, for the repository that contains it.
platform::Command make_git_command(const fs::path& directory, Strings arguments);
/// Runs git, and returns the NUL-terminated fields of its output. Throws if git fails.
Strings read_git_fields(const fs::path& directory, Strings arguments);
/// Returns the nearest directory, from `directory` upwards, that contains `.git`. Returns nothing
/// if there is none, or if git is not installed.
std::optional<fs::path> find_work_tree(const fs::path& directory);
/// Returns HEAD's commit, its nearest tag and whether the tree is dirty, from which builds derive
/// versions. Empty outside a repository.
std::string describe_head(const fs::path& directory);

/// Gives `copy`, a copy of the work tree `original`, a repository of its own with the same HEAD,
/// index, references and config. Objects are borrowed through git's alternates, so no git command
/// in the copy can modify the original. `excluded_names` are added to its ignore rules.
/// Returns whether the index was replaced, and so needs `refresh_index`.
bool mirror_repository(const fs::path& original, const fs::path& copy,
                       const Strings& excluded_names);
/// Updates the file times in the index, without which `git diff-index` reports every file.
void refresh_index(const fs::path& work_tree);

}  // namespace cukiln::project
