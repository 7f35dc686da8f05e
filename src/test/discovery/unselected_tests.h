// Finds the tests of a bundle that none of its jobs runs, so that a result can name them.
#pragma once
#include <optional>
#include <string>
#include <vector>

#include "runner/discovery.h"

namespace cukiln::test {

/// The `filter` and `labels` of every job that draws on the same tests as the session's job.
class JobSelections {
 public:
  explicit JobSelections(const runner::Session& session);

  /// Whether any of those jobs selects a test that has one of `names`, and these `labels`.
  /// `labels` is nullopt for a case of a command, to which they do not apply.
  [[nodiscard]] bool is_selected(std::initializer_list<std::string_view> names,
                                 const std::optional<Strings>& labels) const;

 private:
  std::vector<runner::TestFilter> filters_;
};

/// Returns the names of the tests that no job selects. `discovered` is the job's tests before
/// selection. Fixtures and disabled tests are left out, as are the cases of a `run` command.
Strings find_unselected_tests(const runner::Session& session, const runner::Tests& discovered);

/// Returns the note that names `tests`, or nullopt if there are none.
std::optional<std::string> describe_unselected_tests(Strings tests);

}  // namespace cukiln::test
