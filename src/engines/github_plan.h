// What the workflow's first job decides, and hands to the others in an artifact.
#pragma once
#include <map>
#include <set>
#include <string>

#include "changes/since.h"
#include "engines/batches.h"

namespace cukiln::engines {

/// One job of the workflow.
struct Leg {
  Strings jobs;        ///< Ids of the plan.
  Json matrix;         ///< Its entry in the workflow's matrix.
  std::string bundle;  ///< Of tests.
};

struct GithubPlan {
  Digest fingerprint;
  std::string checkout;  ///< Its folder on the machine that planned, and likely on the builders.
  std::string set;
  std::string marker;  ///< The one in the title that chose `set`, or that stopped the run.
  bool stopped = false;
  changes::Narrowing narrowing;
  config::Variables reasons;  ///< By id.
  std::set<std::string> advisory;
  std::map<std::string, Leg> builds;
  std::map<std::string, Leg> tests;

  /// Every job of the set, whatever the change.
  [[nodiscard]] plan::Plan whole(const config::Config& config) const;
  [[nodiscard]] plan::Plan narrowed(const config::Config& config) const;
};

/// From the config and the event that started the run.
GithubPlan plan_for_github(const config::Config& config);
void save_plan(const fs::path& file, const GithubPlan& plan);
GithubPlan load_plan(const fs::path& file);

}  // namespace cukiln::engines
