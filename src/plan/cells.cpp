#include "plan/cells.h"

#include <algorithm>
#include <ranges>

#include "cuda/version.h"

namespace cukiln::plan {
namespace {

constexpr std::size_t kMostCells = 4096;

void check_cell_count(std::size_t count, const std::string& place) {
  if (count <= kMostCells) return;
  config::reject(place, fmt("the matrix has more than {} cells", kMostCells),
                 "use fewer axes, and name the cells that matter with `include`");
}

std::vector<config::Variables> product(const Axes& axes) {
  std::vector<config::Variables> cells(1);
  for (const auto& [axis, values] : axes) {
    if (values.empty() || axis == "archs") continue;
    check_cell_count(cells.size() * values.size(), values[0].place);
    std::vector<config::Variables> wider;
    for (const config::Variables& cell : cells) {
      for (const config::Value& value : values) wider.emplace_back(cell)[axis] = value.text;
    }
    cells = std::move(wider);
  }
  return cells;
}

bool rows_stand_alone(const Axes& axes, const config::Selectors& include) {
  if (include.empty()) return false;
  return std::ranges::any_of(include[0].axes | std::views::keys, [&](const std::string& axis) {
    return axis != "archs" && !axes.contains(axis) &&
           std::ranges::all_of(include, [&](const auto& row) { return row.axes.contains(axis); });
  });
}

}  // namespace

bool covers(const std::string& axis, const std::string& wanted, const std::string& value) {
  if (wanted == value) return true;
  if (axis == "platform") return value.starts_with(wanted + "-");
  if (axis != "cuda") return false;
  const auto range = cuda::Version::parse(wanted);
  const auto version = cuda::Version::parse(value);
  return range && version && version->within(*range);
}

bool selects(const config::Selectors& selectors, const config::Variables& axes) {
  return std::ranges::any_of(selectors, [&](const config::Selector& selector) {
    return std::ranges::all_of(selector.axes, [&](const auto& entry) {
      const auto found = axes.find(entry.first);
      return found != axes.end() && std::ranges::any_of(entry.second, [&](const auto& wanted) {
               return covers(entry.first, wanted.text, found->second);
             });
    });
  });
}

std::vector<Cell> expand(const Axes& axes, const config::Selectors& include,
                         const config::Values& archs) {
  std::vector<Cell> cells;
  std::map<config::Variables, std::size_t> places;
  const auto cell_of = [&](const config::Variables& values) -> Cell& {
    const auto [entry, is_new] = places.try_emplace(values, cells.size());
    if (is_new) cells.push_back({values, archs});
    return cells[entry->second];
  };
  if (!rows_stand_alone(axes, include)) {
    for (const config::Variables& values : product(axes)) cell_of(values);
  }
  for (const config::Selector& row : include) {
    Axes filled = row.axes;
    filled.insert(axes.begin(), axes.end());
    for (const config::Variables& values : product(filled)) {
      Cell& cell = cell_of(values);
      if (row.axes.contains("archs")) cell.archs = row.axes.at("archs");
    }
    check_cell_count(cells.size(), row.place);
  }
  return cells;
}

config::Matrix inherit(config::Matrix own, const config::Matrix& defaults) {
  if (!own.include) {
    own.include.emplace();
    for (config::Selector row : defaults.include.value_or(config::Selectors{})) {
      if (!own.archs.empty()) row.axes.erase("archs");
      bool applies = true;
      for (const auto& [axis, values] : own.axes) {
        if (values.empty()) row.axes.erase(axis);
        if (!row.axes.contains(axis)) continue;
        std::erase_if(row.axes[axis], [&](const config::Value& value) {
          return !std::ranges::contains(values, value.text, &config::Value::text);
        });
        applies = applies && !row.axes[axis].empty();
      }
      if (applies) own.include->push_back(std::move(row));
    }
  }
  own.axes.insert(defaults.axes.begin(), defaults.axes.end());
  if (own.archs.empty()) own.archs = defaults.archs;
  if (!own.exclude) own.exclude = defaults.exclude.value_or(config::Selectors{});
  if (!own.advisory) own.advisory = defaults.advisory.value_or(config::Selectors{});
  return own;
}

}  // namespace cukiln::plan
