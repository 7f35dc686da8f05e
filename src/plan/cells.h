// Multiplying a job's axes into cells.
#pragma once
#include <map>
#include <string>
#include <vector>

#include "config/matrix.h"

namespace cukiln::plan {

using Axes = std::map<std::string, config::Values>;

struct Cell {
  config::Variables axes;  ///< One value for each.
  config::Values archs;

  /// Empty if it has no such axis.
  [[nodiscard]] std::string at(const std::string& axis) const {
    return axes.contains(axis) ? axes.at(axis) : "";
  }
};

/// Whether a selector's value covers a cell's: "12" covers CUDA 12.8, and "win" covers win-64.
bool covers(const std::string& axis, const std::string& wanted, const std::string& value);
/// Whether one of the selectors has all of its axes in `axes`, with a value that it covers.
bool selects(const config::Selectors& selectors, const config::Variables& axes);

/// The product of `axes`, and the cells of `include`. An axis that a row leaves out takes all its
/// values. If every row gives an axis that has no values in `axes`, the rows are the only cells.
std::vector<Cell> expand(const Axes& axes, const config::Selectors& include,
                         const config::Values& archs);

/// `own` with the gaps filled from `defaults`. Inherited `include` rows add no value to an axis
/// that `own` sets.
config::Matrix inherit(config::Matrix own, const config::Matrix& defaults);

}  // namespace cukiln::plan
