// What earlier runs showed of each test. It steers scheduling, and never a verdict.
#pragma once
#include <map>
#include <optional>
#include <string>

#include "runner/test.h"

namespace cukiln::runner {

struct Trait {
  double seconds = 0;
  std::uint64_t memory = 0;  ///< Of the GPU, in bytes.
  bool needs_streams = false;
  bool gauges = false;     ///< It asks how much of the GPU's memory is free.
  bool needs_gpu = false;  ///< And once passed only with the GPU to itself.
};

class History {
 public:
  /// What this machine remembers of a job.
  static History load(const std::string& job);
  /// The times in the job's last whole result, if `folder` has one.
  static History from_results(const fs::path& folder, const std::string& job);
  void save(const std::string& job) const;

  [[nodiscard]] Trait of(const std::string& name) const;
  [[nodiscard]] std::optional<double> seconds(const std::string& name) const;
  /// Failing that, the test's COST.
  [[nodiscard]] std::optional<double> seconds(const Test& test) const;
  /// A guess for a test that is new.
  [[nodiscard]] double typical_seconds() const { return typical_; }

  std::map<std::string, Trait> traits;

 private:
  double typical_ = 1;
};

}  // namespace cukiln::runner
