#include "base/glob.h"

#include <algorithm>
#include <set>
#include <span>

#include "base/text.h"

namespace cukiln {
namespace {

using Parts = std::span<const std::string>;

/// How much of `pattern` stands for `letter`; 0 if its start does not.
std::size_t match_letter(std::string_view pattern, char letter) {
  const bool negated = pattern.starts_with("[!") || pattern.starts_with("[^");
  const std::size_t first = negated ? 2 : 1;
  const std::size_t end = pattern[0] == '[' ? pattern.find(']', first + 1) : std::string::npos;
  if (end == std::string::npos) return pattern[0] == '?' || pattern[0] == letter ? 1 : 0;
  bool found = false;
  for (std::size_t i = first; i < end; ++i) {
    const char low = pattern[i];
    if (i + 2 < end && pattern[i + 1] == '-') i += 2;
    found = found || (low <= letter && letter <= pattern[i]);
  }
  return found != negated ? end + 1 : 0;
}

// Backtracks to the last star only, which is enough and keeps the time quadratic.
bool match_name(std::string_view pattern, std::string_view name) {
  std::size_t at = 0;
  std::size_t star = std::string::npos;
  std::size_t resume = 0;
  for (std::size_t i = 0; i < name.size();) {
    if (at < pattern.size() && pattern[at] == '*') {
      star = ++at;
      resume = i;
    } else if (const auto used =
                   at < pattern.size() ? match_letter(pattern.substr(at), name[i]) : 0) {
      at += used;
      ++i;
    } else if (star != std::string::npos) {
      at = star;
      i = ++resume;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', at) == std::string::npos;
}

bool match_parts(Parts pattern, Parts path) {
  if (pattern.empty() || path.empty()) return pattern.empty() && path.empty();
  if (pattern[0] != "**") {
    return match_name(pattern[0], path[0]) && match_parts(pattern.subspan(1), path.subspan(1));
  }
  return pattern.size() == 1 || match_parts(pattern.subspan(1), path) ||
         match_parts(pattern, path.subspan(1));
}

Strings parts_of(std::string_view path) {
  Strings parts = split(path, '/');
  std::erase_if(parts, [](const std::string& part) { return part.empty() || part == "."; });
  return parts;
}

void expand(const fs::path& at, Parts pattern, std::set<fs::path>& found) {
  if (pattern.empty()) {
    found.insert(at.lexically_normal());
    return;
  }
  const std::string& part = pattern[0];
  std::error_code unreadable;
  if (fs::exists(fs::symlink_status(at / part, unreadable))) {
    expand(at / part, pattern.subspan(1), found);
  }
  if (part.find_first_of("*?[") == std::string::npos) return;
  if (part == "**" && pattern.size() > 1) expand(at, pattern.subspan(1), found);
  for (const fs::directory_entry& entry : fs::directory_iterator(at, unreadable)) {
    const std::string name = entry.path().filename().string();
    if (name == ".git" || name == ".cukiln") continue;
    if (part != "**") {
      if (kWindows ? match_name(lowercase(part), lowercase(name)) : match_name(part, name))
        expand(entry.path(), pattern.subspan(1), found);
      continue;
    }
    if (pattern.size() == 1) expand(entry.path(), {}, found);
    if (!entry.is_symlink() && entry.is_directory()) expand(entry.path(), pattern, found);
  }
}

}  // namespace

bool glob_matches(std::string_view pattern, std::string_view path) {
  return match_parts(parts_of(pattern), parts_of(path));
}

std::vector<fs::path> expand_glob(const fs::path& root, std::string_view pattern) {
  std::set<fs::path> found;
  const fs::path whole(pattern);
  expand(whole.has_root_path() ? whole.root_path() : root, parts_of(whole.relative_path().native()),
         found);
  return {found.begin(), found.end()};
}

}  // namespace cukiln
