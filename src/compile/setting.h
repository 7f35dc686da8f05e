// Where a compile happens, and which of that its result may depend on.
#pragma once
#include <map>
#include <optional>
#include <set>
#include <string>

#include "base/files.h"
#include "compile/aliases.h"
#include "compile/request.h"
#include "platform/system.h"

namespace cukiln::compile {

/// Names of Setting::facts.
using FactNames = std::set<std::string>;

/// Whether nvcc or a host compiler obeys the variable.
bool steers_compiler(std::string_view name);

struct Setting {
  /// For a request in the current folder and environment.
  explicit Setting(const Request& request);

  /// Those that steer a compiler.
  platform::Environment variables;
  /// The project, the current folder and the toolkit. Keys and entries spell them by token, so that
  /// checkouts share results.
  Aliases roots;
  /// What keys leave out. A result that does depend on one records its value.
  std::map<std::string, std::string> facts;
  /// The source, spelled alike in every checkout.
  std::string source_name;

  [[nodiscard]] bool in_toolkit(std::string_view path) const;
  /// Adds to `found` the roots that `text` spells out.
  void find_roots(std::string_view text, FactNames& found) const;
  /// Adds the roots that `text` has as a whole path or as the start of one.
  void find_whole_roots(std::string_view text, FactNames& found) const;
  /// Every fact that is a folder.
  [[nodiscard]] FactNames folders() const;
};

/// If `project` is in a job's copy of the sources, PROJECT/.cukiln/sources/JOB, returns PROJECT and
/// JOB.
std::optional<std::pair<fs::path, std::string>> parse_source_copy(const fs::path& project);

/// The fact that nvcc makes its module id from.
inline const std::string kSourceFact = "the source's real path";
/// What each root's token starts with.
inline constexpr std::string_view kRootToken = "/.cukiln-root-";

}  // namespace cukiln::compile
