#include "config/spelling.h"

#include <algorithm>
#include <map>

namespace cukiln::config {
namespace {

/// Insertions, deletions, changes and swaps of neighbours.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector d(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        d[i][j] = i + j;
        continue;
      }
      d[i][j] = std::min(
          {d[i - 1][j] + 1, d[i][j - 1] + 1, d[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        d[i][j] = std::min(d[i][j], d[i - 2][j - 2] + 1);
      }
    }
  }
  return d.back().back();
}

}  // namespace

std::optional<std::string> nearest(std::string_view typed, const Strings& known) {
  const std::string word = lowercase(typed.substr(0, 100));
  std::optional<std::string> best;
  std::size_t least = std::max<std::size_t>(word.size() / 3, 1) + 1;
  for (const std::string& candidate : known) {
    if (const std::size_t distance = edit_distance(word, lowercase(candidate)); distance < least) {
      least = distance;
      best = candidate;
    }
  }
  if (best || word.size() < 3) return best;
  // A word written out, or cut short: "architectures", "environment", "plat".
  const auto found = std::ranges::find_if(known, [&](const std::string& candidate) {
    return candidate.size() >= 3 &&
           (word.starts_with(candidate.substr(0, 4)) || candidate.starts_with(word));
  });
  return found == known.end() ? best : *found;
}

std::optional<double> parse_seconds(std::string_view typed) {
  static const std::map<std::string, double, std::less<>> units = {
      {"ms", 0.001},  {"s", 1},    {"sec", 1},   {"second", 1},  {"m", 60},    {"min", 60},
      {"minute", 60}, {"h", 3600}, {"hr", 3600}, {"hour", 3600}, {"d", 86400}, {"day", 86400}};
  const std::string text = replace_all(lowercase(typed), " ", "");
  if (const auto bare = parse_number<double>(text)) return bare;
  double total = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t digits = std::min(rest.find_first_not_of("0123456789."), rest.size());
    const std::size_t end = std::min(rest.find_first_of("0123456789.", digits), rest.size());
    const auto number = parse_number<double>(rest.substr(0, digits));
    std::string_view unit = rest.substr(digits, end - digits);
    if (unit.size() > 2 && unit.ends_with('s')) unit.remove_suffix(1);
    if (!number || !units.contains(unit)) return std::nullopt;
    total += *number * units.find(unit)->second;
    rest.remove_prefix(end);
  }
  return total;
}

}  // namespace cukiln::config
