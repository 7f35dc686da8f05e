#include "job/environment.h"

#include <algorithm>
#include <ranges>

#include "base/pattern.h"
#include "config/placeholders.h"
#include "store/remote.h"

namespace cukiln::job {
namespace {

bool is_test_control(const std::string& name) {
  static const Pattern kControl(
      "^(GTEST_|GUNIT_|TESTBRIDGE_|BOOST_TEST_|DOCTEST_|CATCH_|CTEST_RESOURCE_GROUP|CUKILN_CASES)|"
      "^(TEST_TOTAL_SHARDS|TEST_SHARD_INDEX|TEST_SHARD_STATUS_FILE|TEST_PREMATURE_EXIT_FILE|"
      "XML_OUTPUT_FILE|BAZEL_TEST|PYTEST_ADDOPTS|PYTEST_CURRENT_TEST|PYTEST_XDIST_WORKER|"
      "PYTHONOPTIMIZE|CTEST_NO_TESTS_ACTION|RUST_TEST_SHUFFLE|RUST_TEST_SHUFFLE_SEED|"
      "CUKILN_ACTIVITY|CUKILN_BATCH|CUKILN_ONE_QUEUE)$");
  // Such as GTEST_ROOT, which tells a build where the framework is installed.
  static const Pattern kLocation("_(ROOT|DIRS?|PATH|HOME|PREFIX|LIBRARY|LIBRARIES|VERSION)$");
  return kControl.found_in(name) && !kLocation.found_in(name);
}

/// Whether cukiln only prepends to the variable.
bool is_list_variable(const std::string& name) {
  static const Pattern kList(
      kWindows ? "(?i)^(PATH|LIB|LIBPATH|INCLUDE)$"
               : "^(PATH|LD_LIBRARY_PATH|LIBRARY_PATH|CPLUS_INCLUDE_PATH|NVCC_PREPEND_FLAGS)$");
  return kList.found_in(name);
}

bool has_secret_name(const std::string& name) {
  static const Pattern kSecret(
      "(?i)(^|_)(TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|(API|ACCESS|PRIVATE|SECRET)_?KEY)$");
  return kSecret.found_in(name);
}

}  // namespace

platform::Environment inherit_environment(const Strings& withheld_names) {
  platform::Environment environment = platform::environment();
  std::erase_if(environment, [](const auto& variable) { return is_test_control(variable.first); });
  for (const std::string& name : withheld_names) environment.erase(name);
  return environment;
}

config::Variables expand_variables(config::Variables variables,
                                   const config::Variables& placeholders) {
  for (std::string& value : variables | std::views::values) {
    value = config::fill_in(value, placeholders);
  }
  return variables;
}

void set_variables(platform::Environment& environment, const config::Variables& variables) {
  for (const auto& [name, value] : variables) environment[name] = value;
}

void restore_variables(platform::Environment& environment, const config::Variables& variables) {
  for (const auto& [name, value] : variables) {
    if (!is_list_variable(name)) environment[name] = value;
  }
}

void prepend_directories(platform::Environment& environment, const std::string& name,
                         std::span<const fs::path> directories) {
  for (const fs::path& directory : directories | std::views::reverse) {
    platform::prepend_path(environment, name, directory);
  }
}

Strings get_credential_names(const config::Config& config) {
  return store::get_credential_names(store::remote_address(config.cache_remote, config.project));
}

config::Variables find_secrets(const platform::Environment& environment,
                               const Strings& secret_names) {
  Strings names = store::get_credential_names("s3://");
  // The address is useful in a log, and a password in it is masked as in any URL.
  std::erase(names, "CUKILN_REMOTE");
  names.append_range(secret_names);
  config::Variables secrets;
  for (const std::string& name : names) {
    if (environment.contains(name)) secrets[name] = environment.at(name);
  }
  for (const auto& [name, value] : environment) {
    if (has_secret_name(name)) secrets[name] = value;
  }
  return secrets;
}

Strings get_secret_values(const Strings& secret_names, const config::Variables& configured) {
  Strings values;
  for (const platform::Environment& environment :
       {platform::environment(), platform::Environment(configured.begin(), configured.end())}) {
    values.append_range(find_secrets(environment, secret_names) | std::views::values);
  }
  return values;
}

}  // namespace cukiln::job
