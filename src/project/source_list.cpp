#include "project/source_list.h"

#include <algorithm>

#include "base/glob.h"
#include "project/file_kinds.h"
#include "project/git.h"

namespace cukiln::project {
namespace {

bool is_generated_file(std::string_view path) {
  return is_temporary_file(path) || is_package_file(path);
}

bool is_generated_directory(const fs::path& directory) {
  return is_build_directory(directory) || is_environment_directory(directory);
}

void walk_directory(const fs::path& directory, Listing& listing) {
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory, error)) {
    if (entry.is_symlink() || !entry.is_directory()) {
      const std::string& path = entry.path().native();
      if (!is_generated_file(path) && !path.ends_with("/.git")) listing.files.try_emplace(path);
    } else if (!is_generated_directory(entry.path())) {
      walk_directory(entry.path(), listing);
    }
  }
}

}  // namespace

void list_directory(const fs::path& directory, Listing& listing) {
  std::string entries;
  if (fs::is_directory(directory) && find_work_tree(directory)) {
    entries =
        platform::run(make_git_command(directory, {"ls-files", "-z", "-t", "--stage", "--others",
                                                   "--exclude-standard", "--exclude=.cukiln/"}))
            .out;
  }
  // git lists nothing in a directory that it ignores, and only "./" in an absent submodule.
  if (entries.empty() || entries.ends_with(std::string_view("\t./\0", 4))) {
    return walk_directory(directory, listing);
  }
  entries.pop_back();
  std::map<fs::path, bool> generated_directories{{"", false}};
  const auto is_in_generated = [&](this const auto& self, const fs::path& parent) -> bool {
    if (!generated_directories.contains(parent)) {
      generated_directories[parent] =
          self(parent.parent_path()) || is_generated_directory(directory / parent);
    }
    return generated_directories[parent];
  };
  for (const std::string& entry : split(entries, '\0')) {
    // Either "? NAME" or "H MODE ID STAGE\tNAME".
    const bool is_tracked = !entry.starts_with('?');
    const std::string name = entry.substr(is_tracked ? entry.find('\t') + 1 : 2);
    const std::string path = directory.native() + "/" + name;
    if (!is_tracked && (is_generated_file(path) || is_in_generated(fs::path(name).parent_path()))) {
      continue;
    }
    if (name.ends_with('/')) {
      list_directory(path.substr(0, path.size() - 1), listing);
    } else if (is_tracked && entry.substr(2, 6) == "160000") {
      listing.submodules.insert(path);
      list_directory(path, listing);
    } else {
      listing.files[path] = is_tracked ? entry.substr(2, 6) + entry.substr(9, 12) : "";
    }
  }
}

Listing list_sources(const config::Config& config) {
  Listing listing;
  list_directory(config.project, listing);
  std::set<fs::path> outside_directories;
  Strings patterns;
  for (const config::Build& build : config.builds) {
    const fs::path directory = fs::weakly_canonical(config.project / build.dir);
    if (!is_within(directory, config.project)) outside_directories.insert(directory);
    patterns.append_range(build.inputs);
  }
  for (const config::Test& test : config.tests) {
    std::ranges::copy_if(test.files, std::back_inserter(patterns),
                         [](const std::string& pattern) { return pattern.starts_with(".."); });
  }
  for (const fs::path& directory : outside_directories) list_directory(directory, listing);
  for (const std::string& pattern : patterns) {
    for (const fs::path& path : expand_glob(config.project, pattern)) {
      if (fs::is_directory(path)) {
        if (!pattern.ends_with("**")) walk_directory(path, listing);
      } else if (!path.native().contains("/__pycache__/")) {
        listing.files.try_emplace(path);
      }
    }
  }
  listing.files.erase(config.project / config::kFileName);  // Its meaning counts, not its text.
  return listing;
}

}  // namespace cukiln::project
