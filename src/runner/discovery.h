// From a bundle's tests to the cases that a job runs.
#pragma once
#include "runner/history.h"
#include "runner/session.h"

namespace cukiln::runner {

/// The job's `run` command, or else the build's tests, with each test program's cases listed.
Tests discover(const Session& session);

struct Selection {
  Tests tests;        ///< With `after` and `needs` set, and the fixtures that they require.
  std::string split;  ///< As JobResult::split.
};
/// Applies `filter`, `labels`, `--only` and `--shard`. Throws if that leaves nothing.
Selection select(const Session& session, Tests all, const History& times);

/// A job's `filter` and `labels`.
class TestFilter {
 public:
  explicit TestFilter(const config::Test& config);
  /// Whether `filter` matches any of a test's `names`.
  [[nodiscard]] bool accepts_names(std::initializer_list<std::string_view> names) const;
  [[nodiscard]] bool accepts_labels(const Strings& labels) const;

 private:
  Pattern name_pattern_;
  std::optional<Pattern> label_pattern_;
};

/// Whether `--only` is absent, or gives one of a test's `names`, with or without its secrets
/// masked.
bool is_requested(const Session& session, std::initializer_list<std::string_view> names);
/// Whether `allow_cuda_errors` matches any of a test's `names`.
bool allows_cuda_errors(const Session& session, std::initializer_list<std::string_view> names);

/// For each duration, the shard it goes to, from 0: longest first, each onto the lightest shard.
/// It depends on nothing else, so machines agree without talking.
std::vector<std::size_t> balance(const std::vector<double>& seconds, std::size_t shard_count);

}  // namespace cukiln::runner
