// One test of a job, and the rules by which CTest judges it.
#pragma once
#include <optional>
#include <string>
#include <vector>

#include "base/pattern.h"
#include "build/products.h"
#include "platform/system.h"
#include "runner/results.h"

namespace cukiln::test {
struct Framework;
}  // namespace cukiln::test

namespace cukiln::runner {

struct Expression {
  std::string text;
  Pattern pattern;
};
using Expressions = std::vector<Expression>;

struct ResourceNeed {
  std::string type;
  int slots = 0;
};
using ResourceGroup = std::vector<ResourceNeed>;

/// CTest's test properties.
struct Properties {
  fs::path dir;
  Strings environment, environment_modification;
  Strings labels, required_files;
  Strings depends, fixtures_required, fixtures_setup, fixtures_cleanup;
  Expressions pass, fail, skip;
  int skip_code = -1;
  bool will_fail = false;
  bool disabled = false;
  std::optional<double> timeout;  ///< 0 for none.
  Expressions timeout_triggers;   ///< Once one is printed, the test has `timeout_after_match`.
  double timeout_after_match = 0;
  bool run_serial = false;
  Strings locks;
  std::vector<ResourceGroup> resource_groups;
  fs::path generated_resource_spec;
  std::size_t processors = 1;
  double cost = 0;

  [[nodiscard]] bool is_fixture() const {
    return !fixtures_setup.empty() || !fixtures_cleanup.empty();
  }
  /// Whether the verdict is about the process as a whole, and so cannot be given case by case.
  [[nodiscard]] bool judge_process() const {
    return will_fail || !pass.empty() || !timeout_triggers.empty() || is_fixture();
  }
};

struct Test {
  std::string name;
  std::string parent;  ///< The name of the build's test that it is, or is a case of.
  Strings argv;        ///< Runs this test alone.
  Properties properties;
  std::string definition;           ///< The properties that bear on its result, as text.
  bool is_command = false;          ///< A `run` command, whose cases show only when it runs.
  bool allows_cuda_errors = false;  ///< `allow_cuda_errors` matches it.

  // Of a case of a test framework.
  const test::Framework* framework = nullptr;
  std::string case_name;
  std::size_t expected_failure_count = 0;  ///< As in test::ListedCase.
  Strings program;                         ///< `argv`, less what selects the case.
  std::string batch;  ///< Equal for cases that may share a process; empty if it may not.
  /// Whether ctest or cargo would run it in one process with its siblings. If it then fails only
  /// in their company, that is still a failure.
  bool born_together = false;
  /// Of a C++ test program that is one test: its command, and how many cases that runs.
  Strings whole_argv;
  std::size_t whole_count = 0;

  // Indices of other tests. Of a program's cases, only the first that runs has these lists.
  std::size_t lead = 0;            ///< That case, or else itself.
  std::vector<std::size_t> after;  ///< These end first.
  std::vector<std::size_t> needs;  ///< These must not have failed.
};
using Tests = std::vector<Test>;

/// From the form of `ctest --show-only=json-v1`.
Properties read_properties(const Json& json);
/// Applies ENVIRONMENT, then ENVIRONMENT_MODIFICATION. Throws on a malformed entry.
void apply_environment(const Properties& properties, platform::Environment& env);

}  // namespace cukiln::runner
