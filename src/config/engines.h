// [github] and [slurm].
#pragma once
#include <chrono>
#include <string>
#include <vector>

#include "config/table.h"

namespace cukiln::config {

/// One of the user's own steps, by GitHub's keys.
struct Step {
  Variables fields;
  Variables with;
  Variables env;
};

/// [github.build] or [github.test].
struct GithubStage {
  PerPlatform<Strings> runs_on;
  std::chrono::minutes timeout{};
  std::vector<Step> before;
  std::vector<Step> after;
};

struct Release {
  std::string url;
  std::string sha256;
};

struct Github {
  std::string place;
  std::map<std::string, Release> releases;  ///< Of cukiln, by platform.
  Strings branches;
  std::optional<bool> pull_requests;
  bool submodules = true;
  bool since = true;
  std::string owner;
  std::string set;      ///< For pushes and pull requests.
  std::string nightly;  ///< The set of the scheduled run; "all" for every job.
  std::string cron;
  Strings skip;    ///< Markers.
  Variables only;  ///< Marker → set.
  Strings secrets;
  GithubStage build;
  GithubStage test;
};

/// Options for sbatch.
struct Slurm {
  Strings build;  ///< For every job that takes no GPU.
  Strings test;
};

/// Reads the key `secrets`, a list of variable names.
Strings read_secret_names(Table& table, Table::Help help);
/// `sets` are the names in [matrix.sets].
Github read_github(Table table, const Strings& sets);
Slurm read_slurm(Table table);
/// Words for sbatch, from a list or from one line of them.
Strings read_sbatch_options(Table& table, Table::Key key, Table::Help help);

}  // namespace cukiln::config
