#include "runner/baseline.h"

#include <cmath>

#include "base/json.h"
#include "runner/tool_output.h"

namespace cukiln::runner {
namespace {

constexpr int kFormat = 1;
constexpr double kDeviations = 4;
// In nanoseconds. Kernels of a few microseconds vary by this much between machines of one model.
constexpr double kTimerNoise = 1000;

Json read_document(const fs::path& file) {
  if (!fs::exists(file)) return {{"format", kFormat}};
  Json document = read_json(file);
  if (!document.is_object() || document.value("format", 0) != kFormat) {
    throw Error({.message = fmt("{} is not a baseline that this cukiln can read", file.string()),
                 .hint = "upgrade cukiln, or name another file"});
  }
  return document;
}

double deviation(const std::vector<double>& values, double centre) {
  double squares = 0;
  for (const double value : values) squares += (value - centre) * (value - centre);
  return values.size() > 1 ? std::sqrt(squares / static_cast<double>(values.size() - 1)) : 0;
}

}  // namespace

Baseline read_baseline(const fs::path& file, const std::string& job, const std::string& gpu) {
  const Json stored = read_document(file)["gpus"][gpu][job];
  return stored.is_null() ? Baseline{} : stored.get<Baseline>();
}

void save_baseline(const fs::path& file, std::span<const JobResult> runs) {
  Baseline baseline;
  const auto add = [&](const std::string& test, const std::vector<KernelRecord>& kernels) {
    for (const KernelRecord& kernel : kernels) {
      for (const auto& [metric, value] : kernel.metrics) {
        baseline[test][kernel.name][metric].push_back(value);
      }
    }
  };
  for (const JobResult& run : runs) {
    add("", run.kernels);
    for (const CaseResult& result : run.cases) add(result.name, result.kernels);
  }
  Json document = read_document(file);
  Json& stored = document["gpus"][runs.front().gpus.devices.at(0).name][runs.front().id];
  for (const auto& [test, kernels] : baseline) stored[test] = kernels;
  replace_file(file, dump_json(document));
}

std::vector<Finding> compare(const Baseline& baseline, const std::string& test,
                             const std::vector<KernelRecord>& kernels, double tolerance) {
  std::vector<Finding> findings;
  const auto known = baseline.find(test);
  if (known == baseline.end()) return findings;
  for (const KernelRecord& kernel : kernels) {
    if (!known->second.contains(kernel.name)) continue;
    for (const auto& [metric, earlier] : known->second.at(kernel.name)) {
      if (!kernel.metrics.contains(metric) || earlier.empty()) continue;
      const bool is_time = metric.contains("duration") || metric.contains("__cycles_");
      const double centre = median(earlier);
      const double allowed = tolerance * std::abs(centre) +
                             kDeviations * deviation(earlier, centre) +
                             (metric == "duration" ? kTimerNoise : 0);
      const double change = kernel.metrics.at(metric) - centre;
      if ((is_time ? change : std::abs(change)) <= allowed) continue;
      findings.push_back(
          {.what = fmt("{} is {:.6g}{} against a baseline of {:.6g} ± {:.3g}", metric,
                       centre + change, metric == "duration" ? " ns" : "", centre, allowed),
           .kernel = kernel.name});
    }
  }
  return findings;
}

}  // namespace cukiln::runner
