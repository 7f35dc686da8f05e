#include "config/engines.h"

#include <algorithm>

#include "base/pattern.h"
#include "config/matrix.h"
#include "config/placeholders.h"

namespace cukiln::config {
namespace {

/// GitHub would take `${{` for code wherever it stands, so such text is held to a pattern.
std::string checked(const Value& value, const std::string& pattern, std::string_view what,
                    std::string hint) {
  std::string text(trim(value.text));
  if (Pattern("\\A(?:" + pattern + ")\\z").found_in(text) && !text.contains("${{")) return text;
  reject(value.place, fmt("`{}` is not {}", value.text, what), std::move(hint));
}

std::vector<Step> read_steps(Table& stage, Table::Key key, Table::Help help) {
  std::vector<Step> steps;
  for (Table& table : stage.tables(key, help)) {
    Step step{.with = table.variables("with", "The action's inputs"),
              .env = table.variables("env", "Environment variables")};
    for (const char* name : {"name", "id", "if", "uses", "run", "shell", "working-directory"}) {
      if (const auto text = table.text(name, "As in a workflow")) step.fields[name] = *text;
    }
    table.reject_unknown_keys();
    if (step.fields.contains("uses") == step.fields.contains("run")) {
      table.fail({}, "a step needs either `uses` or `run`", R"(write it like `{ run = "make" }`)");
    }
    steps.push_back(std::move(step));
  }
  return steps;
}

GithubStage read_stage(Table table, std::chrono::minutes timeout) {
  return {.runs_on = table.platform_texts("runs_on", "The labels of its machines"),
          .timeout = std::chrono::ceil<std::chrono::minutes>(
              table.duration("timeout", "The longest that a job may take").value_or(timeout)),
          .before = read_steps(table, "before", "Steps that come first"),
          .after = read_steps(table, "after", "Steps that come last")};
}

std::map<std::string, Release> read_releases(Table table) {
  const auto url =
      table.text("url", "Where a release archive is; may hold {platform} and {archive}");
  constexpr Table::Help kSums = "Each platform's checksum";
  const Variables sums = table.is_text("sha256", kSums)
                             ? Variables{{"linux-64", *table.text("sha256", kSums)}}
                             : table.variables("sha256", kSums);
  if (url && sums.empty()) table.missing("sha256", R"(add `sha256 = { linux-64 = "…" }`)");
  if (!url && !sums.empty()) table.missing("url", "add the address of the release archive");
  std::map<std::string, Release> releases;
  for (const auto& [typed, sum] : sums) {
    const std::string platform = checked_axis_value("platform", {typed, table.place("sha256")});
    const std::string filled = fill_in(
        *url,
        {{"platform", platform}, {"archive", platform.starts_with("win") ? "zip" : "tar.gz"}});
    releases[platform] = {
        checked({filled, table.place("url")}, R"((https?|file)://\S+)", "an address",
                "write it like https://HOST/cukiln-1.0-{platform}.{archive}"),
        lowercase(checked({sum, table.place("sha256")}, "[0-9a-fA-F]{64}", "a SHA-256",
                          "give the 64 digits that `sha256sum` prints"))};
  }
  return releases;
}

}  // namespace

Strings read_secret_names(Table& table, Table::Help help) {
  Strings names;
  for (const Value& value : table.values("secrets", help)) {
    names.push_back(checked(value, R"([A-Za-z_]\w*)", "the name of a secret",
                            "give its name alone, such as \"AWS_ACCESS_KEY_ID\""));
  }
  return names;
}

Github read_github(Table table, const Strings& sets) {
  const auto check_set = [&](const std::string& name, Table::Key key) {
    if (name.empty() || name == "all" || std::ranges::contains(sets, name)) return name;
    table.fail(
        key, fmt("there is no set named `{}`", name),
        sets.empty() ? "define it under [matrix.sets], or write \"all\"" : suggest(name, sets));
  };
  Github github{.place = table.place()};
  github.releases = read_releases(table.table("cukiln", "The release of cukiln to use"));
  for (const Value& value : table.values("branches", "The branches that start a run")) {
    github.branches.push_back(checked(value, R"(\S+)", "a branch", "write it like \"rel-*\""));
  }
  if (github.branches.empty()) github.branches = {"main"};
  github.pull_requests = table.flag("pull_requests", "Run for pull requests");
  github.submodules = table.flag("submodules", "Check out submodules").value_or(true);
  github.since = table.flag("since", "Skip the jobs that a change cannot affect").value_or(true);
  if (const auto owner = table.text("owner", "Run only in this owner's repository")) {
    github.owner = checked({*owner, table.place("owner")}, R"([\w.-]+)", "a GitHub account",
                           "give what stands before the `/` in the repository's name");
  }
  github.set =
      check_set(table.text("set", "The set for pushes and pull requests").value_or(""), "set");
  const auto cron = table.text("cron", "When the nightly run starts, in UTC");
  github.nightly = check_set(
      table.text("nightly", "The set to run each night").value_or(cron ? "all" : ""), "nightly");
  github.cron =
      checked({cron.value_or("17 3 * * *"), table.place("cron")}, R"([\w*,/-]+( +[\w*,/-]+){4})",
              "a schedule", "write it like \"0 3 * * *\"");
  for (const Value& value : table.values("skip", "Markers in a title that stop the run")) {
    if (trim(value.text).empty())
      table.fail("skip", "a marker is empty", "write it like \"[no-ci]\"");
    github.skip.push_back(value.text);
  }
  github.only = table.variables("only", "Markers in a title, and the set that each runs");
  for (const auto& [marker, set] : github.only) {
    if (trim(marker).empty()) table.fail("only", "a marker is empty", "write it like \"[docs]\"");
    check_set(set, "only");
  }
  github.secrets = read_secret_names(table, "The secrets that builds get as variables");
  using std::chrono::minutes;
  github.build = read_stage(table.table("build", "The jobs that need no GPU"), minutes(240));
  github.test = read_stage(table.table("test", "The test jobs"), minutes(120));
  return github;
}

Strings read_sbatch_options(Table& table, Table::Key key, Table::Help help) {
  Strings words;
  for (const Value& value : table.values(key, help)) {
    // Only a value keeps its spaces: "--comment=two words", or "--comment", "two words".
    const std::string text(trim(value.text));
    const bool whole =
        (text.find('=') < text.find(' ') || !text.starts_with('-')) && !text.contains(" -");
    words.append_range(whole ? Strings{text} : split(text, ' '));
  }
  std::erase(words, "");
  if (!words.empty() && !words[0].starts_with('-')) {
    table.fail(key, fmt("`{}` is not an option of sbatch", words[0]),
               R"(write them like ["--partition=gpu", "--time=30"])");
  }
  return words;
}

Slurm read_slurm(Table table) {
  return {read_sbatch_options(table, "build", "Options for the jobs that need no GPU"),
          read_sbatch_options(table, "test", "Options for the tests on a GPU")};
}

}  // namespace cukiln::config
