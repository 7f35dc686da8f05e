#include "changes/patterns.h"

#include <algorithm>

#include "base/glob.h"

namespace cukiln::changes {
namespace {

bool covers_tidily(const std::string& pattern, std::string_view path) {
  if (path.starts_with("../") && !pattern.starts_with("..")) return false;
  // The literal test is for names with brackets.
  return path == pattern || glob_matches(pattern, path) || glob_matches(pattern + "/**", path);
}

}  // namespace

std::string tidied(const std::string& pattern) {
  std::string tidy = fs::path(replace_all(pattern, "\\", "/")).lexically_normal().generic_string();
  if (tidy.ends_with('/')) tidy.pop_back();
  return tidy == "." || pattern.empty() ? "**" : tidy;
}

bool covers(const std::string& pattern, std::string_view path) {
  return covers_tidily(tidied(pattern), path);
}

std::vector<std::size_t> covered(const std::string& pattern, std::span<const Change> changes) {
  const std::string tidy = tidied(pattern);
  const std::string start = tidy.substr(0, tidy.find_first_of("*?["));
  // Every literal run of the pattern stands in a path that fits, and this is far cheaper to see.
  const std::string end =
      tidy.contains('[') ? "" : tidy.substr(std::min(tidy.find_last_of("*?/") + 1, tidy.size()));
  std::vector<std::size_t> places;
  for (auto at = std::ranges::lower_bound(changes, start, {}, &Change::path);
       at != changes.end() && at->path.starts_with(start); ++at) {
    if (at->path.contains(end) && covers_tidily(tidy, at->path)) {
      places.push_back(at - changes.begin());
    }
  }
  return places;
}

bool reaches_into(const std::string& pattern, std::string_view folder) {
  const std::string tidy = tidied(pattern);
  const std::string start = tidy.substr(0, tidy.find_first_of("*?["));
  return start.starts_with(folder) || (start != tidy && folder.starts_with(start));
}

Strings through_links(const fs::path& project, Strings patterns, std::span<const Change> links) {
  for (std::size_t i = 0; i < patterns.size() && !links.empty(); ++i) {
    Strings ways = {tidied(patterns[i])};
    for (const std::size_t place : covered(patterns[i], links)) ways.push_back(links[place].path);
    for (const std::string& way : ways) {
      std::error_code circular;
      const fs::path real = fs::weakly_canonical(project / way, circular);
      const std::string name = real.lexically_relative(project).generic_string();
      if (!circular && !name.empty() && !std::ranges::contains(patterns, name)) {
        patterns.push_back(name);
      }
    }
  }
  return patterns;
}

std::vector<bool> ignored(const config::Config& config, std::span<const Change> changes) {
  std::vector<bool> flags(changes.size());
  for (const std::string& pattern : config.ignore) {
    const bool anywhere = !tidied(pattern).contains('/') && !pattern.starts_with("./");
    for (const std::size_t place : covered(anywhere ? "**/" + pattern : pattern, changes)) {
      flags[place] = true;
    }
  }
  return flags;
}

Strings files_bundled_with(const config::Config& config, const std::string& build) {
  Strings patterns;
  for (const config::Test& test : config.tests) {
    if (test.build.text == build) patterns.append_range(test.files);
  }
  return patterns;
}

Strings list_readable_patterns(const config::Config& config, const config::Test& test) {
  return test.build.text.empty() ? test.files : files_bundled_with(config, test.build.text);
}

}  // namespace cukiln::changes
