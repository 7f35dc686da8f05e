// The files that go into a bundle, and the names that they get there.
#pragma once
#include <optional>
#include <set>
#include <string>

#include "base/archive.h"
#include "project/source_list.h"
#include "project/sources.h"
#include "project/workspace.h"

namespace cukiln::bundle {

/// The reverse of Contents::name_of.
fs::path origin_of(const std::string& name, const fs::path& project);

class Contents {
 public:
  /// How much of a folder to take.
  enum class Take {
    kAll,    ///< It was asked for by name: all but object files.
    kNamed,  ///< A test names it: no hidden, ignored or build-system files.
    kData,   ///< It is only near a test: not its programs either.
  };

  /// `project_copy` is the project in the job's source copy, or empty. The bundle's `project`
  /// directory stands for the checkout and for every copy of it.
  Contents(const config::Config& config, const project::Sources& sources,
           fs::path project_copy = {});

  /// The name in the bundle of an absolute path.
  [[nodiscard]] std::string name_of(const fs::path& path) const;
  /// The same, as a path that starts with kRoot.
  [[nodiscard]] std::string relocated(const fs::path& path) const;

  /// Adds a file, or a folder without its content, with each link on the way to it. Returns its
  /// real path; nothing is added if it does not exist.
  fs::path add(const fs::path& path);
  /// Adds a file, or a folder with its content.
  void add_tree(const fs::path& path, Take take);

  /// Adds the matches of a pattern in the checkout and in the job's copy, whose files take
  /// precedence. Returns whether there was any.
  bool add_matches(const std::string& pattern);

  [[nodiscard]] const fs::path& project() const { return project_; }
  /// Returns the repository's top directory, or else the project.
  [[nodiscard]] const fs::path& get_root() const { return root_; }
  [[nodiscard]] const project::Sources& get_sources() const { return sources_; }
  /// Returns the checkout's counterpart of a path in a source copy, or else the path itself.
  [[nodiscard]] fs::path to_original(const fs::path& path) const;
  /// Whether `path` is a source file, or a copy of one.
  [[nodiscard]] bool is_source(const fs::path& path) const {
    return sources_.contains(to_original(path));
  }
  /// Whether a job wrote `path`, as opposed to a file of the checkout or a copy of one.
  [[nodiscard]] bool is_built(const fs::path& path) const;

  Packing packing;
  Strings notes;

 private:
  /// Follows links, and adds each.
  fs::path resolve(const fs::path& at);
  void list(const fs::path& folder, Take take, bool only_sources, std::vector<fs::path>& found);
  /// Whether `path` is, or contains, a file that git does not ignore.
  [[nodiscard]] bool has_unignored_file(const fs::path& path);
  /// Whether it is a hidden file of the checkout that git ignores, such as .env.
  [[nodiscard]] bool is_private(const fs::path& path);

  fs::path project_;
  fs::path root_;
  fs::path project_copy_;
  std::optional<project::Listing> copy_listing_;
  const project::Sources& sources_;
  std::map<fs::path, fs::path> resolved_;
  std::set<std::pair<fs::path, Take>> listed_;
};

}  // namespace cukiln::bundle
