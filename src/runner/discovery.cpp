#include "runner/discovery.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "base/parallel.h"
#include "config/placeholders.h"
#include "job/script.h"
#include "platform/process.h"
#include "test/frameworks/framework.h"

namespace cukiln::runner {
namespace {

using test::Framework;
using test::kGoogleTest;
using test::kLibtest;
using test::ListedCase;

constexpr std::string_view kGtestFilter = "--gtest_filter=";
constexpr std::size_t kLongestListing = 64 << 20;

Test from_build(const build::Test& built) {
  Json relevant = built.properties;
  for (const char* name : {"DEF_SOURCE_LINE", "LABELS", "COST"}) relevant.erase(name);
  Test test{.name = built.name,
            .parent = built.name,
            .argv = built.argv,
            .definition = dump_json(relevant),
            .framework = built.framework == "rust" ? &kLibtest : nullptr};
  try {
    test.properties = read_properties(built.properties);
  } catch (const std::exception& error) {
    throw Error({.message = fmt("test `{}` has a property that is not valid", built.name),
                 .cause = error.what()});
  }
  return test;
}

/// A command that only starts a test program of a known framework is treated like a build's test.
Test from_command(const Session& session, const std::string& script) {
  Test test{.name = session.job.name, .parent = session.job.name};
  test.properties.dir = session.dir();
  static const Pattern plain_words(kWindows ? R"(\A[\w./\\{}=:+ -]+\z)"
                                            : R"(\A[\w./{}=:,+@ -]+\z)");
  if (plain_words.found_in(script) && !script.contains("{junit}")) {
    for (const std::string& word : split(script, ' ')) {
      if (!word.empty()) test.argv.push_back(config::fill_in(word, session.placeholders));
    }
    const auto program = fs::path(test.argv.at(0)).has_parent_path()
                             ? platform::find_program(session.dir() / test.argv[0])
                             : std::nullopt;
    if (program && test::detect_framework(*program) != nullptr) {
      test.argv[0] = program->lexically_normal();
      return test;
    }
  }
  test.argv = job::make_script_command(script, session.placeholders);
  test.is_command = true;
  return test;
}

bool is_catch2(const Framework* framework) {
  return framework == &test::kCatch2 || framework == &test::kCatch2v2;
}

/// Returns the one case that `argv` selects, as the framework's CMake module writes it.
std::optional<std::string> find_selected_case(const Framework* framework, const Strings& argv) {
  if (framework == nullptr || framework->parse_case_argument == nullptr || argv.size() < 2)
    return std::nullopt;
  if (framework != &kGoogleTest && argv.size() > 2) return std::nullopt;
  return framework->parse_case_argument(argv[1]);
}

/// Removes the arguments that Catch2's and doctest's CMake modules add to every test: empty ones,
/// and `--order decl`, which catch_discover_tests passes as one argument since version 3.16.1.
Strings remove_discovery_arguments(const Framework* framework, Strings argv) {
  if (is_catch2(framework) || framework == &test::kDoctest) std::erase(argv, "");
  if (!is_catch2(framework)) return argv;
  for (const Strings& option : {Strings{"--order decl"}, {"--order=decl"}, {"--order", "decl"}}) {
    const auto found = std::ranges::search(argv, option);
    argv.erase(found.begin(), found.end());
  }
  return argv;
}

/// Whether the arguments in `argv` leave the way that cases run and report as it is.
bool has_plain_arguments(const Framework* framework, const Strings& argv) {
  return std::ranges::none_of(argv | std::views::drop(1), [&](const std::string& word) {
    if (framework != &kGoogleTest) return word.starts_with('-') || framework == &kLibtest;
    return word.starts_with("--gtest_") && !word.starts_with(kGtestFilter) &&
           word != "--gtest_also_run_disabled_tests";
  });
}

/// Whether a variable does what `has_plain_arguments` refuses in an argument.
bool has_gtest_settings(const platform::Environment& env) {
  return std::ranges::any_of(std::array{"GTEST_TOTAL_SHARDS", "GTEST_ALSO_RUN_DISABLED_TESTS",
                                        "GTEST_REPEAT", "GTEST_FLAGFILE"},
                             [&](const char* name) { return env.contains(name); });
}

void allow_batch(const Session& session, Test& test) {
  const Properties& properties = test.properties;
  // In a batch's XML, expressions written for the framework's default output would not match.
  const bool needs_own_output = test.framework->format_line != nullptr &&
                                !(properties.fail.empty() && properties.skip.empty());
  // A profiler's records cannot be told apart by case.
  if (session.config.isolate || session.profiles() || needs_own_output) return;
  test.batch = join(test.program, "\n") + test.definition;
  if (test.born_together) test.batch += test.parent + join(test.whole_argv, "\n");
}

/// A test that is one case already.
Test as_case(const Session& session, Test test, std::string name) {
  test.case_name = std::move(name);
  test.program = remove_discovery_arguments(test.framework, test.argv);
  test.program.erase(test.program.begin() + 1);
  if (!test.properties.judge_process() && has_plain_arguments(test.framework, test.program))
    allow_batch(session, test);
  return test;
}

std::vector<ListedCase> list_cases(const Session& session, const Test& test) {
  return test.framework->list_cases([&](const Strings& arguments) {
    Strings argv = test.argv;
    argv.append_range(arguments);
    std::string names;
    const platform::Outcome listing =
        platform::run({.argv = argv,
                       .env = session.env_of(test),
                       .dir = test.properties.dir,
                       .timeout = std::chrono::minutes(1),
                       .merge_stderr = test.framework == &test::kBoostTest,
                       .on_out =
                           [&](std::string_view piece) {
                             if (names.append(piece).size() > kLongestListing)
                               throw Error("the list of cases has no end");
                           },
                       .on_err = [](std::string_view) {}});
    // Catch2 version 2 exits with the number of cases. Any further line is the program's own.
    const std::size_t count = test.framework == &test::kCatch2v2 ? lines(names).size() : 0;
    const bool as_expected = std::cmp_equal(listing.status, std::min<std::size_t>(count, 255)) ||
                             std::cmp_equal(listing.status, count % 256) || listing.status == 0;
    if (!as_expected || listing.signal != 0 || listing.timed_out)
      throw Error("the cases cannot be listed");
    return names;
  });
}

/// The cases of a test that runs a whole program.
Tests cases_of(const Session& session, Test whole) {
  whole.argv = remove_discovery_arguments(whole.framework, whole.argv);
  std::vector<ListedCase> listing = list_cases(session, whole);
  if (std::ranges::contains(whole.argv, "--gtest_also_run_disabled_tests")) {
    for (ListedCase& listed : listing) listed.disabled = false;
  }
  whole.born_together = true;
  whole.properties.cost = 0;
  whole.program = whole.argv;
  if (is_catch2(whole.framework)) whole.program.resize(1);  // Its arguments are filters.
  std::erase_if(whole.program,
                [](const std::string& word) { return word.starts_with(kGtestFilter); });
  if (whole.framework != &kLibtest && !session.config.isolate) {
    whole.whole_argv = whole.argv;
    whole.whole_count = std::ranges::count(listing, false, &ListedCase::disabled);
    // They were written to run one after another, and may use the same files, ports or memory.
    whole.properties.locks.push_back("\n" + whole.parent);
  }
  allow_batch(session, whole);

  Tests cases;
  cases.reserve(listing.size());
  for (const ListedCase& listed : listing) {
    Test& test = cases.emplace_back(whole);
    test.name += (whole.framework == &kLibtest ? "::" : "/") + listed.name;
    test.case_name = listed.name;
    test.properties.disabled = listed.disabled;
    test.expected_failure_count = listed.expected_failure_count;
    // Boost.Test's default output does not show that a case was skipped.
    if (whole.whole_count == 1 && whole.framework != &test::kBoostTest) continue;
    test.argv = test.program;
    test.argv.append_range(whole.framework->select_cases({listed.name}));
  }
  return cases;
}

Tests expand(const Session& session, Test test, const Framework* detected) {
  const bool from_cargo = test.framework == &kLibtest;
  test.framework = find_selected_case(&kGoogleTest, test.argv) ? &kGoogleTest : detected;
  const Strings argv = remove_discovery_arguments(detected, test.argv);
  if (const auto name = find_selected_case(test.framework, argv))
    return {as_case(session, test, *name)};
  if (detected != nullptr && !test.properties.judge_process() && !test.properties.disabled &&
      has_plain_arguments(detected, argv) &&
      (detected != &kGoogleTest || !has_gtest_settings(session.env_of(test)))) {
    try {
      Tests cases = cases_of(session, test);
      if (!cases.empty() || from_cargo) return cases;  // Cargo builds one for every target.
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): running it will show what is wrong.
    }
  }
  test.framework = nullptr;
  return {test};
}

}  // namespace

Tests discover(const Session& session) {
  Tests given;
  if (const std::string run(trim(session.config.run.on(session.platform()))); !run.empty()) {
    given.push_back(from_command(session, run));
  } else {
    for (const build::Test& built : session.bundle.manifest.tests)
      given.push_back(from_build(built));
  }

  std::map<std::string, const Framework*> frameworks;
  for (const Test& test : given) {
    if (!test.argv.empty() && !test.is_command && !find_selected_case(&kGoogleTest, test.argv))
      frameworks[test.argv[0]];
  }
  const auto programs = std::ranges::to<Strings>(frameworks | std::views::keys);
  parallel_for(programs.size(), platform::core_count(), [&](std::size_t index) {
    frameworks.at(programs[index]) = test::detect_framework(programs[index]);
  });

  std::vector<Tests> expanded(given.size());
  parallel_for(given.size(), platform::core_count(), [&](std::size_t index) {
    Test& test = given[index];
    const auto found = test.argv.empty() ? frameworks.end() : frameworks.find(test.argv[0]);
    expanded[index] =
        expand(session, std::move(test), found == frameworks.end() ? nullptr : found->second);
  });
  auto tests = std::ranges::to<Tests>(expanded | std::views::join | std::views::as_rvalue);
  for (Test& test : tests) {
    test.allows_cuda_errors = allows_cuda_errors(session, {test.name, test.parent, test.case_name});
    if (test.allows_cuda_errors) test.batch.clear();  // A lost context would fail later cases.
  }
  return tests;
}

}  // namespace cukiln::runner
