// [test.NAME].
#pragma once
#include <cstdint>
#include <string>
#include <vector>

#include "base/json.h"
#include "config/build.h"

namespace cukiln::config {

/// An exit status that does not fail a test whose own report is complete and clean.
struct Forgiveness {
  std::uint32_t exit = 0;  ///< For a signal, 128 plus its number.
  std::string platform;    ///< "win-64", "win", or empty for all.
  std::string why;
};

/// The value of `max_skipped`.
struct SkipLimit {
  double value = 90;
  bool is_percentage = true;  ///< Otherwise `value` is a number of tests.
};

struct Test : JobTable {
  Value build;  ///< Empty for a test that gets a bundle of `files` alone.
  PerPlatform<std::string> run;
  std::string filter;
  std::string labels;
  Strings files;
  bool gpu = true;
  Values runners;  ///< `gpu = ["h100"]`; the planner makes a job for each.
  Strings modes;   ///< Never empty; the planner makes a job for each.
  bool require_gpu_work = true;
  std::vector<Forgiveness> forgive;
  SkipLimit max_skipped;
  std::string allow_cuda_errors;  ///< A regular expression on test names; empty matches no test.
  bool toolkit = false;           ///< The test gets the job's whole CUDA toolkit.

  double timeout = 1500;  ///< In seconds. The default is that of a project which includes CTest.
  int retries = 0;
  std::size_t jobs = 0;
  bool isolate = false;
  bool reuse = false;
  bool fast_start = false;

  Strings sanitizer_args;
  Strings ncu_args;
  Strings metrics;
  std::string baseline;  ///< Relative to the project; it is also among `files`.
  double tolerance = 0.05;

  PerPlatform<Strings> requirements;  ///< Each a requirement, or one option with its value.
  bool offline = false;
  bool system_packages = false;

  /// `requirements` as words for pip, run in `dir`.
  [[nodiscard]] Strings pip_arguments(const std::string& platform) const;
};

Test read_test(Table& table);

/// What running the test needs, for a bundle's manifest. Leaves out what only the planner reads.
void to_json(Json& json, const Test& test);
void from_json(const Json& json, Test& test);

}  // namespace cukiln::config
