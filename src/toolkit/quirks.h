// Defects of toolkits, and their fixes. They are found by content, never by version, and fixed in
// the root that builds are given, so they work whatever drives the compiler. A header patch hides a
// failure that the project's users get, so it is applied only if `[toolkit] patches` names it.
#pragma once
#include <span>
#include <string_view>

#include "toolkit/toolkit.h"

namespace cukiln::toolkit {

struct Quirk {
  std::string_view name;
  std::string_view summary;
  /// Both take the toolkit's include folder.
  bool (*applies)(const fs::path& include);
  void (*mend)(const fs::path& include);
  /// A folder under it that cures as well by being searched, with no change to the toolkit.
  std::string_view search_instead;
};

std::span<const Quirk> quirks();
/// What quirks depend on besides the toolkit. It is part of a root's name.
std::string quirk_conditions();
/// Whether `name` is a header patch that `patches` does not request.
bool is_unrequested_patch(std::string_view name, const Strings& patches);
/// Fixes a root in cukiln's own store, and returns the names of the fixes. Of the header patches,
/// it applies only `patches`.
Strings mend_quirks(const fs::path& root, const Strings& patches);
/// The cure of "glibc-c23-math", which applies only on a machine with that C library.
void mend_c23_math(const fs::path& include);

}  // namespace cukiln::toolkit
