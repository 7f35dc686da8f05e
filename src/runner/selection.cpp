#include <algorithm>
#include <numeric>
#include <set>

#include "runner/discovery.h"
#include "test/exec/secret_masker.h"

namespace cukiln::runner {
namespace {

using Indices = std::vector<std::size_t>;

/// The tests that list each name under a property.
template <class Names>
std::map<std::string, Indices> index_by(const Tests& tests, Names names_of) {
  std::map<std::string, Indices> index;
  for (std::size_t i = 0; i < tests.size(); ++i) {
    for (const std::string& name : names_of(tests[i])) index[name].push_back(i);
  }
  return index;
}

auto index_by_property(const Tests& tests, Strings Properties::* names) {
  return index_by(tests, [&](const Test& test) { return test.properties.*names; });
}

/// Keeps this shard's part, and returns a name for the division. Tests that DEPENDS links stay
/// together.
std::string keep_shard(const Tests& all, Indices& chosen, const Shard& shard,
                       const History& times) {
  std::map<std::string, std::string> joined;
  const auto leader = [&](std::string name) {
    while (joined.contains(name)) name = joined.at(name);
    return name;
  };
  std::set<std::string> linked;
  for (const std::size_t i : chosen) {
    for (const std::string& other : all[i].properties.depends) {
      linked.insert({other, all[i].parent});
      const std::string first = leader(other), second = leader(all[i].parent);
      if (first != second) joined[second] = first;
    }
  }
  std::map<std::string, std::size_t> units;
  std::vector<double> seconds;
  Indices unit_of(all.size());
  for (const std::size_t i : chosen) {
    const std::string name = linked.contains(all[i].parent) ? leader(all[i].parent) : all[i].name;
    unit_of[i] = units.emplace(name, units.size()).first->second;
    seconds.resize(units.size());
    seconds[unit_of[i]] += times.seconds(all[i]).value_or(times.typical_seconds());
  }
  const Indices shard_of = balance(seconds, shard.count);
  Hasher split;
  for (const std::size_t i : chosen)
    split.field(all[i].name).field(std::to_string(shard_of[unit_of[i]]));
  std::erase_if(chosen, [&](std::size_t i) { return shard_of[unit_of[i]] + 1 != shard.index; });
  return split.digest().substr(0, 8);
}

void add_fixtures(const Tests& all, Indices& chosen) {
  auto setups = index_by_property(all, &Properties::fixtures_setup);
  auto cleanups = index_by_property(all, &Properties::fixtures_cleanup);
  std::set<std::size_t> present(chosen.begin(), chosen.end());
  for (std::size_t next = 0; next < chosen.size(); ++next) {
    const Properties& properties = all[chosen[next]].properties;
    if (properties.disabled) continue;
    for (const std::string& fixture : properties.fixtures_required) {
      for (const Indices* providers : {&setups[fixture], &cleanups[fixture]}) {
        for (const std::size_t provider : *providers) {
          if (present.insert(provider).second) chosen.push_back(provider);
        }
      }
    }
  }
  std::ranges::sort(chosen);
}

void link(Tests& tests) {
  auto named = index_by(tests, [](const Test& test) { return Strings{test.parent}; });
  auto setups = index_by_property(tests, &Properties::fixtures_setup);
  auto users = index_by_property(tests, &Properties::fixtures_required);
  const Test* lead = nullptr;
  for (std::size_t i = 0; i < tests.size(); ++i) {
    Test& test = tests[i];
    const bool follows = lead != nullptr && lead->born_together && test.born_together &&
                         lead->parent == test.parent && lead->definition == test.definition;
    test.lead = follows ? lead->lead : i;
    if (follows || test.properties.disabled) continue;
    lead = &test;
    for (const std::string& name : test.properties.depends) test.after.append_range(named[name]);
    for (const std::string& fixture : test.properties.fixtures_required) {
      test.needs.append_range(setups[fixture]);
    }
    test.after.append_range(test.needs);
    for (const std::string& fixture : test.properties.fixtures_cleanup) {
      test.after.append_range(users[fixture]);
      test.after.append_range(setups[fixture]);
    }
  }
}

[[noreturn]] void fail_unmatched(const Session& session, const Tests& all) {
  if (all.empty()) {
    throw Error({.message = "no tests were found",
                 .hint = "register tests with the build, as with `add_test`, or give `run`"});
  }
  Strings asked;
  if (!session.config.filter.empty()) asked.push_back(fmt("filter `{}`", session.config.filter));
  if (!session.config.labels.empty()) asked.push_back(fmt("labels `{}`", session.config.labels));
  for (const std::string& name : session.options.only) asked.push_back(fmt("--only `{}`", name));
  throw Error(
      {.message = fmt("no test matches {}", join(asked, " and ")),
       .hint = fmt("the bundle has {}, such as `{}`", count_of(all.size(), "test"), all[0].name)});
}

bool matches_any_name(const Pattern& pattern, std::initializer_list<std::string_view> names) {
  return std::ranges::any_of(
      names, [&](std::string_view name) { return !name.empty() && pattern.found_in(name); });
}

}  // namespace

TestFilter::TestFilter(const config::Test& config) : name_pattern_(config.filter) {
  if (!config.labels.empty()) label_pattern_.emplace(config.labels);
}

bool TestFilter::accepts_names(std::initializer_list<std::string_view> names) const {
  return matches_any_name(name_pattern_, names);
}

bool TestFilter::accepts_labels(const Strings& labels) const {
  return !label_pattern_ || std::ranges::any_of(labels, [&](const std::string& label) {
    return label_pattern_->found_in(label);
  });
}

bool is_requested(const Session& session, std::initializer_list<std::string_view> names) {
  const Strings& only = session.options.only;
  if (only.empty()) return true;
  const test::SecretMasker masker(session.secrets);
  return std::ranges::any_of(names, [&](std::string_view name) {
    return !name.empty() && (std::ranges::contains(only, name) ||
                             std::ranges::contains(only, masker.mask_text(name)));
  });
}

bool allows_cuda_errors(const Session& session, std::initializer_list<std::string_view> names) {
  const std::string& pattern = session.config.allow_cuda_errors;
  return !pattern.empty() && matches_any_name(Pattern(pattern), names);
}

Indices balance(const std::vector<double>& seconds, std::size_t shard_count) {
  Indices order(seconds.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](std::size_t i) { return seconds[i]; });
  std::vector<double> loads(shard_count);
  Indices shard_of(seconds.size());
  for (const std::size_t i : order) {
    shard_of[i] = std::ranges::min_element(loads) - loads.begin();
    loads[shard_of[i]] += std::max(seconds[i], 0.001);
  }
  return shard_of;
}

Selection select(const Session& session, Tests all, const History& times) {
  if (!all.empty() && all[0].is_command)
    return {.tests = std::move(all)};  // It selects as it runs.
  const TestFilter filter(session.config);
  Indices chosen;
  for (std::size_t i = 0; i < all.size(); ++i) {
    const Test& test = all[i];
    const std::string_view case_name = test.born_together ? test.case_name : std::string_view();
    const std::initializer_list<std::string_view> names = {test.name, test.parent, case_name};
    if (filter.accepts_labels(test.properties.labels) && filter.accepts_names(names) &&
        is_requested(session, names))
      chosen.push_back(i);
  }
  if (chosen.empty()) fail_unmatched(session, all);

  Selection selection;
  if (const Shard& shard = session.options.shard; shard.count > 1) {
    selection.split = keep_shard(all, chosen, shard, times);
    if (chosen.empty())
      throw Error({.message = "this shard has no tests", .hint = "use fewer shards"});
  }
  add_fixtures(all, chosen);
  selection.tests.reserve(chosen.size());
  for (const std::size_t i : chosen) selection.tests.push_back(std::move(all[i]));
  link(selection.tests);
  return selection;
}

}  // namespace cukiln::runner
