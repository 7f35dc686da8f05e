#include "test/discovery/unselected_tests.h"

#include <algorithm>

#include "config/placeholders.h"

namespace cukiln::test {
namespace {

constexpr std::size_t kMaxNamedTests = 50;

std::string get_script(const runner::Session& session, const bundle::TestJob& job) {
  return std::string(trim(config::Test(job.test).run.on(session.platform())));
}

/// Whether one of `scripts` may run the build's test with this `argv`.
bool is_run_by_script(const Strings& scripts, const Strings& argv) {
  return std::ranges::any_of(scripts, [&](const std::string& script) {
    return script.contains("ctest") ||
           (!argv.empty() && script.contains(fs::path(argv[0]).filename().string()));
  });
}

}  // namespace

JobSelections::JobSelections(const runner::Session& session) {
  const std::string script = get_script(session, session.job);
  for (const bundle::TestJob& job : session.bundle.manifest.jobs) {
    if (get_script(session, job) == script) filters_.emplace_back(config::Test(job.test));
  }
}

bool JobSelections::is_selected(std::initializer_list<std::string_view> names,
                                const std::optional<Strings>& labels) const {
  return std::ranges::any_of(filters_, [&](const runner::TestFilter& filter) {
    return filter.accepts_names(names) && (!labels || filter.accepts_labels(*labels));
  });
}

Strings find_unselected_tests(const runner::Session& session, const runner::Tests& discovered) {
  const bundle::Manifest& manifest = session.bundle.manifest;
  Strings scripts;
  for (const bundle::TestJob& job : manifest.jobs) {
    if (const std::string script = get_script(session, job); !script.empty())
      scripts.push_back(config::fill_in(script, job.placeholders));
  }
  const bool runs_script = !get_script(session, session.job).empty();
  const JobSelections selections(session);
  Strings unselected;
  for (const runner::Test& test : discovered) {
    if (test.is_command || test.properties.disabled || test.properties.is_fixture() ||
        selections.is_selected({test.name, test.parent, test.born_together ? test.case_name : ""},
                               test.properties.labels))
      continue;
    if (runs_script || !is_run_by_script(scripts, test.argv)) unselected.push_back(test.name);
  }
  // If every job has a script, no job discovers the build's tests.
  if (scripts.size() < manifest.jobs.size()) return unselected;
  for (const build::Test& test : manifest.tests) {
    if (!test.properties.value("DISABLED", false) && !is_run_by_script(scripts, test.argv))
      unselected.push_back(test.name);
  }
  return unselected;
}

std::optional<std::string> describe_unselected_tests(Strings tests) {
  const std::size_t test_count = tests.size();
  if (test_count == 0) return std::nullopt;
  if (test_count > kMaxNamedTests) {
    tests.resize(kMaxNamedTests);
    tests.push_back(fmt("and {} more", test_count - kMaxNamedTests));
  }
  return fmt("no job of this bundle selects {}: {}", count_of(test_count, "test"),
             join(tests, ", "));
}

}  // namespace cukiln::test
