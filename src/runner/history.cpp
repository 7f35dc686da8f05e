#include "runner/history.h"

#include "base/hash.h"
#include "base/json.h"

namespace cukiln::runner {
namespace {

fs::path history_file(const std::string& job) {
  return platform::home() / "tests" / (sha256(job).substr(0, 32) + ".json");
}

}  // namespace

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Trait, seconds, memory, needs_streams, needs_gpu)

// A history that cannot be read or written only costs time.
// NOLINTBEGIN(bugprone-empty-catch)
History History::load(const std::string& job) {
  History history;
  try {
    read_json(history_file(job)).get_to(history.traits);
  } catch (const std::exception&) {
  }
  return history;
}

void History::save(const std::string& job) const {
  try {
    replace_file(history_file(job), dump_json(traits));
  } catch (const std::exception&) {
  }
}
// NOLINTEND(bugprone-empty-catch)

History History::from_results(const fs::path& folder, const std::string& job) {
  History history;
  const fs::path file = result_path(folder, job);
  if (folder.empty() || !fs::exists(file)) return history;
  const JobResult earlier = read_result(file);
  double total = 0;
  for (const CaseResult& result : earlier.cases) {
    history.traits[result.name].seconds = result.seconds;
    total += result.seconds;
  }
  if (total > 0) history.typical_ = total / static_cast<double>(earlier.cases.size());
  return history;
}

Trait History::of(const std::string& name) const {
  return traits.contains(name) ? traits.at(name) : Trait{};
}

std::optional<double> History::seconds(const std::string& name) const {
  if (!traits.contains(name)) return std::nullopt;
  return traits.at(name).seconds;
}

std::optional<double> History::seconds(const Test& test) const {
  if (traits.contains(test.name) || test.properties.cost <= 0) return seconds(test.name);
  return test.properties.cost;
}

}  // namespace cukiln::runner
