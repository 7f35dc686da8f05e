// The axes that a job is multiplied over, as written in [matrix] or in the job's own table.
#pragma once
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "config/table.h"

namespace cukiln::config {

/// `cuda = false`: the job needs no toolkit.
inline constexpr std::string_view kNoCuda = "none";

/// Picks the cells that have one of the given values on every axis named.
struct Selector {
  std::map<std::string, Values> axes;
  std::string place;
};
using Selectors = std::vector<Selector>;

/// What a table leaves out comes from [matrix].
struct Matrix {
  std::map<std::string, Values> axes;  ///< "cuda", "platform", "python" and the user's own.
  Values archs;                        ///< Spelled as for CMake.
  std::optional<Selectors> include;    ///< Further cells.
  std::optional<Selectors> exclude;
  std::optional<Selectors> advisory;  ///< `advisory = true` is one selector that names no axis.
};

/// Reads `cuda`, `platform`, `python`, `axes`, `include`, `exclude`, `advisory` and `archs`.
Matrix read_matrix(Table& table);
/// A list of selectors such as `[{ cuda = "12.8", platform = "win-64" }]`.
Selectors read_selectors(Table& table, Table::Key key, Table::Help help);
/// The values of a built-in axis, or of `archs`.
Table::Offer offer_of_axis(const std::string& axis);
/// A value of an axis in its one spelling: "12.8" for "v12.8", "win-64" for "Windows-x64".
/// Throws if the axis cannot have it.
std::string checked_axis_value(const std::string& axis, const Value& value);

}  // namespace cukiln::config
