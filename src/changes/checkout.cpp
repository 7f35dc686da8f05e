#include "changes/checkout.h"

#include <algorithm>

#include "base/glob.h"
#include "changes/patterns.h"
#include "platform/process.h"
#include "project/git.h"
#include "project/input_state.h"
#include "project/sources.h"
#include "project/variables.h"
#include "toolkit/pin.h"

namespace cukiln::changes {
namespace {

using project::make_git_command;
using project::read_git_fields;

Strings untracked_in(const fs::path& folder) {
  return read_git_fields(
      folder, {"ls-files", "-z", "--others", "--exclude-standard", "--exclude=.cukiln/"});
}

/// The files that the patterns cover and git ignores.
Strings ignored_by_git(const fs::path& project, const std::set<std::string>& patterns) {
  if (patterns.empty()) return {};
  Strings ask = {"ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--"};
  for (const std::string& pattern : patterns) {
    ask.append_range(Strings{":(glob)" + tidied(pattern), ":(glob)" + tidied(pattern) + "/**"});
  }
  return read_git_fields(project, ask);
}

/// A rename is a removal and an addition. Paths start at the top repository.
void add_differences(const fs::path& top, const std::string& prefix, const std::string& commit,
                     std::vector<Change>& changes) {
  const Strings fields = read_git_fields(
      top / prefix, {"-c", "diff.autoRefreshIndex=true", "diff", "--raw", "-z", "--no-renames",
                     "--no-abbrev", "--no-ext-diff", "--ignore-submodules=none", commit, "--"});
  for (std::size_t i = 0; i + 1 < fields.size(); i += 2) {
    // ":OLD_MODE NEW_MODE OLD_ID NEW_ID STATUS", then the path.
    const Strings about = split(fields[i], ' ');
    const std::string path = prefix + fields[i + 1];
    const bool submodule = about.at(0) == ":160000" && about.at(1) == "160000";
    if (submodule && fs::exists(top / path / ".git") &&
        platform::run(make_git_command(top / path, {"cat-file", "-e", about.at(2)})).ok()) {
      add_differences(top, path + "/", about.at(2), changes);
      for (const std::string& name : untracked_in(top / path)) {
        changes.push_back({path + "/" + name, true});
      }
    } else if (about.at(0) == ":160000" || about.at(1) == "160000") {
      changes.push_back({path + "/", true});
    } else {
      changes.push_back({path, about.at(4) != "M"});
    }
  }
}

}  // namespace

std::optional<Checkout> Checkout::find(const config::Config& config) {
  if (!platform::find_program("git")) return std::nullopt;
  const platform::Outcome outcome = platform::run(make_git_command(
      config.project, {"rev-parse", "--show-toplevel", "--is-shallow-repository", "HEAD^{tree}"}));
  const auto answers = lines(outcome.out);
  if (!outcome.ok() || answers.size() != 3) return std::nullopt;
  return Checkout{config, fs::canonical(answers[0]), answers[1] == "true"};
}

std::string Checkout::merge_base(const std::string& ref) const {
  if (!ref.empty() && !ref.starts_with('-')) {
    const platform::Outcome outcome =
        platform::run(make_git_command(top, {"merge-base", ref, "HEAD"}));
    if (outcome.status <= 1 || shallow) return std::string(trim(outcome.out));
  }
  config::reject("", fmt("git knows no commit `{}`", ref),
                 "name a branch, tag or commit, such as origin/main");
}

std::string Checkout::from_top(const std::string& path) const {
  if (top == config.project) return path;
  return (top / path).lexically_relative(config.project).generic_string();
}

Difference Checkout::since(const std::string& commit) const {
  std::vector<Change> changes;
  add_differences(top, "", commit, changes);
  return complete(commit, std::move(changes));
}

std::optional<Difference> Checkout::if_clean() const {
  std::vector<Change> changes;
  add_differences(top, "", "HEAD", changes);
  if (changes.size() > 1) return std::nullopt;
  Difference difference = complete("HEAD", std::move(changes));
  // A project in a folder that git ignores would always look clean.
  if (!difference.changes.empty() ||
      platform::run(make_git_command(config.project, {"check-ignore", "--quiet", "."})).ok()) {
    return std::nullopt;
  }
  return difference;
}

std::set<std::string> Checkout::unseen_inputs() const {
  std::set<std::string> inside;
  std::set<std::string> outside;
  const auto is_inside = [&](const std::string& path) { return name_of(config.project / path); };
  for (const config::Build& build : config.builds) {
    for (const std::string& pattern : build.inputs) {
      (is_inside(pattern) ? inside : outside).insert(pattern);
    }
    if (!is_inside(build.dir)) outside.insert(build.dir);
  }
  for (const config::Test& test : config.tests) {
    for (const std::string& pattern : test.files) {
      if (!is_inside(pattern)) outside.insert(pattern);
    }
  }
  std::set<std::string> unseen(std::from_range, ignored_by_git(config.project, inside));
  for (const std::string& pattern : outside) {
    for (const std::string& whole : {pattern, pattern + "/**"}) {
      for (const fs::path& path : expand_glob(config.project, whole)) {
        unseen.insert(path.lexically_relative(config.project));
      }
    }
  }
  return unseen;
}

Difference Checkout::complete(const std::string& commit, std::vector<Change> changes) const {
  Difference difference{.changes = std::move(changes)};
  for (Change& change : difference.changes) change.path = from_top(change.path);
  difference.lock_changed = std::erase_if(difference.changes, [](const Change& change) {
                              return change.path == toolkit::kLockName;
                            }) > 0;
  // By-products, such as logs and what a build wrote, are no change.
  std::optional<project::Sources> sources;
  const auto counts = [&](const std::string& name) {
    if (name == toolkit::kLockName) return false;
    if (!sources) sources.emplace(config);
    const fs::path path = (config.project / name).lexically_normal();
    return name.ends_with('/') || sources->counts(path) ||
           (name.starts_with("../") && !sources->contains(path));
  };
  for (const std::string& name : untracked_in(top)) {
    if (counts(from_top(name))) difference.changes.push_back({from_top(name), true});
  }
  std::ranges::sort(difference.changes, {}, &Change::path);

  project::InputReader reader(config);
  const auto get_file_state = [&](const std::string& name) {
    return reader.get_state(project::make_input_key(project::InputKind::kFile, name));
  };
  Hasher key;
  for (const std::string& name : project::get_toolchain_variables())
    key.field(platform::variable(name.c_str()));
  key.field("records of cukiln " CUKILN_VERSION).field(config.digest);
  key.field(config.project.lexically_relative(top).generic_string());
  key.field(platform::output_of(make_git_command(top, {"rev-parse", commit + "^{tree}"})));
  key.field(read_if_present(config.project / toolkit::kLockName).value_or(""));
  for (const std::string& name : unseen_inputs()) {
    if (!name.contains(".cukiln/") && fs::is_regular_file(config.project / name) && counts(name)) {
      key.field(name).field(get_file_state(name));
    }
  }
  // "TAG MODE ID STAGE\tNAME". The diff shows no edit to a file that is tagged S, for
  // skip-worktree, or in lower case, for assume-unchanged.
  for (const std::string& entry : read_git_fields(top, {"ls-files", "-z", "-v", "--stage"})) {
    const auto name = [&] { return from_top(entry.substr(entry.find('\t') + 1)); };
    if (entry.compare(2, 6, "120000") == 0) difference.links.push_back({name()});
    if (entry[0] == 'S' || entry[0] >= 'a') {
      key.field(name()).field(get_file_state(name()));
    }
  }
  std::ranges::sort(difference.links, {}, &Change::path);
  difference.key = key.digest();
  return difference;
}

std::unordered_set<std::string> Checkout::tracked() const {
  std::unordered_set<std::string> names;
  for (const std::string& name : read_git_fields(top, {"ls-files", "-z", "--recurse-submodules"})) {
    names.insert(from_top(name));
  }
  return names;
}

std::optional<std::string> Checkout::name_of(const fs::path& file) const {
  const std::string path = file.lexically_normal().generic_string() + "/";
  const std::string start = (top / "").generic_string();
  if (!path.starts_with(start)) return std::nullopt;
  const std::string_view inside = std::string_view(path).substr(start.size() - 1);
  if (inside.contains("/.git/") || inside.contains("/.cukiln/")) return std::nullopt;
  return file.lexically_normal().lexically_relative(config.project).generic_string();
}

}  // namespace cukiln::changes
