#include "changes/since.h"

#include <algorithm>

#include "base/glob.h"
#include "changes/patterns.h"
#include "job/cache_store.h"
#include "project/sources.h"
#include "project/variables.h"
#include "project/workspace.h"
#include "report/gate.h"
#include "toolkit/pin.h"

namespace cukiln::changes {
namespace {

using plan::Kind;

/// Works out, for each job, a change that makes it run.
class Judge {
 public:
  Judge(const config::Config& config, const Records& records, const Difference& difference)
      : config_(config),
        records_(records),
        difference_(difference),
        changes_(difference.changes),
        ignored_(ignored(config, changes_)),
        claimed_(changes_.size()) {
    std::unordered_map<std::string_view, std::size_t> by_path;
    std::unordered_map<std::string_view, std::size_t> by_name;
    for (const auto& [place, change] : changes_ | std::views::enumerate) {
      by_path.emplace(change.path, place);
      const std::string_view name =
          std::string_view(change.path).substr(change.path.rfind('/') + 1);
      if (change.listed) by_name.emplace(name, place);
      if (name.empty()) submodules_.push_back(place);
    }
    for (const auto& [bit, path] : records.paths | std::views::enumerate) {
      const bool is_name = path.starts_with('/');
      const auto& index = is_name ? by_name : by_path;
      const auto found = index.find(std::string_view(path).substr(is_name ? 1 : 0));
      if (found != index.end()) hits_.push_back({std::size_t(bit), found->second, !is_name});
      for (const std::size_t place : submodules_) {
        if (path.starts_with(changes_[place].path))
          hits_.push_back({std::size_t(bit), place, false});
      }
    }
    std::ranges::stable_partition(hits_, &Hit::claims);
  }

  /// Empty if no change is known to matter to the job. Notes the changes that it claims.
  std::string cause_for(const plan::Job& job) {
    std::optional<std::size_t> cause;
    const auto take = [&](std::size_t place, bool claims) {
      if (!cause) cause = place;
      if (claims) claimed_[place] = true;
    };
    const auto take_pattern = [&](const std::string& pattern, bool only_listed) {
      for (const std::size_t place : places_of(pattern)) {
        if (!only_listed || changes_[place].listed) take(place, true);
      }
      for (const std::size_t place : submodules_) {
        if (reaches_into(pattern, changes_[place].path)) take(place, false);
      }
    };
    const Strings& declared = declared_by(job);
    for (const std::string& pattern : declared) take_pattern(pattern, false);
    if (records_.find_pass(job.id) == nullptr) return cause ? said(*cause) : "";
    const Records::Job& record = *records_.find_pass(job.id);
    for (const std::string& glob : record.globs) take_pattern(glob, true);
    for (const Hit& hit : record.bits.empty() ? std::span<Hit>() : hits_) {
      if (record.has(hit.bit)) take(hit.change, hit.claims);
    }
    if (cause) return said(*cause);
    if (const auto change = reader_.find_change(record.loose)) return *change;
    if (const Records::Job* build = records_.find_pass(job.build.empty() ? job.id : job.build);
        job.kind == Kind::kTest && build != nullptr && build->has_checkout_path) {
      return "it may read any file through a path that is compiled in";
    }
    const bool blind = !record.unseen.empty() && !has_valid_inputs(job);
    for (std::size_t i = 0; (blind || record.any_name) && i < changes_.size(); ++i) {
      if (record.any_name && changes_[i].listed)
        return said(i) + ", and __has_include may see that";
      if (blind && !ignored_[i]) return fmt("{}, and {} may read it", said(i), record.unseen);
    }
    return "";
  }

  /// After cause_for has seen every job.
  [[nodiscard]] std::string cause_for_all() const {
    for (std::size_t i = 0; i < changes_.size(); ++i) {
      if (changes_[i].path == config::kFileName) return said(i);
    }
    for (std::size_t i = 0; i < changes_.size(); ++i) {
      if (!claimed_[i] && !ignored_[i]) return said(i) + ", and no job claims it";
    }
    return "";
  }

 private:
  struct Hit {
    std::size_t bit;
    std::size_t change;
    bool claims;  ///< A shared name makes a job run, and says nothing of the other jobs.
  };

  [[nodiscard]] std::string said(std::size_t place) const {
    const Change& change = changes_[place];
    if (!change.listed || change.path.ends_with('/')) return change.path + " changed";
    std::error_code error;
    return change.path +
           (fs::exists(config_.project / change.path, error) ? " is new" : " was removed");
  }

  /// Whether the build declares `inputs`, and each matches a file. A typo would hide changes.
  bool has_valid_inputs(const plan::Job& job) {
    const auto [entry, is_new] = valid_inputs_.try_emplace(job.name);
    if (!is_new) return entry->second;
    const Strings& patterns = config_.build(job.name).inputs;
    return entry->second =
               !patterns.empty() && std::ranges::none_of(patterns, [&](const std::string& pattern) {
                 return expand_glob(config_.project, pattern).empty();
               });
  }

  const Strings& declared_by(const plan::Job& job) {
    const auto [entry, is_new] = declared_.try_emplace({job.kind, job.name});
    if (!is_new) return entry->second;
    Strings patterns;
    if (job.kind == Kind::kBuild) patterns = config_.build(job.name).inputs;
    if (job.kind == Kind::kTest) {
      patterns = list_readable_patterns(config_, config_.test(job.name));
    }
    return entry->second = through_links(config_.project, patterns, difference_.links);
  }

  const std::vector<std::size_t>& places_of(const std::string& pattern) {
    const auto [entry, is_new] = places_.try_emplace(pattern);
    if (is_new) entry->second = covered(pattern, changes_);
    return entry->second;
  }

  const config::Config& config_;
  const Records& records_;
  const Difference& difference_;
  std::span<const Change> changes_;
  std::vector<std::size_t> submodules_;  ///< Those that changed in ways that git cannot list.
  std::vector<bool> ignored_;
  std::vector<bool> claimed_;
  std::vector<Hit> hits_;
  std::map<std::pair<Kind, std::string>, Strings> declared_;
  std::unordered_map<std::string, std::vector<std::size_t>> places_;
  std::map<std::string, bool> valid_inputs_;
  project::InputReader reader_{config_};
};

/// Returns the jobs that failed on the sources as they are now, whatever they did at the base.
std::set<std::string> list_failed_jobs(const Checkout& checkout, const plan::Plan& plan,
                                       const store::Store& store) {
  const config::Config& config = checkout.config;
  std::set<std::string> ids;
  if (const auto head = checkout.if_clean()) {
    for (const auto& [id, record] : Records::load(store, head->key).jobs) {
      if (record.failed) ids.insert(id);
    }
  }
  const fs::path directory = project::Workspace{config.project}.results();
  if (!fs::exists(directory)) return ids;
  project::FingerprintValidator validator(project::Sources(config).fingerprint(), config);
  for (const runner::JobResult& result : report::collect_results(plan.jobs, directory, validator)) {
    if (result.status == runner::Status::kFailed || result.status == runner::Status::kBroken)
      ids.insert(result.id);
  }
  return ids;
}

}  // namespace

project::InputStates list_skipped_inputs(const config::Config& config, const Narrowing& narrowing) {
  project::InputStates inputs;
  if (narrowing.skipped.empty()) return inputs;
  const Records records = Records::load(job::open_store(config), narrowing.base);
  project::InputReader reader(config);
  for (const std::string& id : narrowing.skipped | std::views::keys) {
    inputs.insert_range(records.jobs.at(id).loose);
  }
  for (const std::string& path : records.paths) {
    if (path.starts_with("../")) reader.add_input(inputs, project::InputKind::kFile, path);
  }
  for (const std::string& name : project::get_toolchain_variables())
    reader.add_input(inputs, project::InputKind::kVariable, name);
  return inputs;
}

Narrowing narrow(const config::Config& config, plan::Plan& plan, const std::string& ref) {
  const auto checkout = Checkout::find(config);
  if (!checkout) {
    config::reject("", "`--since` needs git, and a repository with a commit", "leave it out here");
  }
  const std::string commit = checkout->merge_base(ref);
  const std::string base = commit.substr(0, 10);
  const Difference difference = commit.empty() ? Difference() : checkout->since(commit);
  const store::Store store = job::open_store(config);
  const Records records = commit.empty() ? Records() : Records::load(store, difference.key);

  Judge judge(config, records, difference);
  std::unordered_map<std::string_view, plan::Job*> by_id;
  for (plan::Job& job : plan.jobs) {
    by_id[job.id] = &job;
    std::string cause = job.kind == Kind::kCheck ? "checks always run" : judge.cause_for(job);
    if (job.run) job.reason = std::move(cause);
  }
  std::string everything = judge.cause_for_all();
  if (records.jobs.empty() && difference.lock_changed)
    everything = fmt("{} changed", toolkit::kLockName);
  if (commit.empty()) {
    everything = fmt("there is no merge base with {}{}", ref,
                     checkout->shallow ? " in this shallow clone" : "");
  }

  const std::set<std::string> failed_ids = everything.empty() && !records.jobs.empty()
                                               ? list_failed_jobs(*checkout, plan, store)
                                               : std::set<std::string>();
  Narrowing narrowing{.base = difference.key};
  for (plan::Job& job : plan.jobs) {
    if (!job.run || !job.reason.empty()) continue;
    for (const std::string& id : job.needs) {
      const plan::Job& need = *by_id.at(id);
      if (need.run && job.reason.empty()) job.reason = fmt("it needs {}: {}", id, need.reason);
    }
    if (!everything.empty()) job.reason = everything;
    if (job.reason.empty() && records.find_pass(job.id) == nullptr) {
      job.reason = fmt("there is no record that it passed at {}", base);
    }
    if (job.reason.empty() && failed_ids.contains(job.id))
      job.reason = "it did not pass on these sources";
    if (!job.reason.empty()) continue;
    job.run = false;
    job.reason = fmt("it passed at {}, and none of its inputs changed", base);
    narrowing.skipped[job.id] = records.jobs.at(job.id).seconds;
  }
  // A test takes a stored bundle. A build needs the other's tree, so that is built again.
  for (const plan::Job& job : plan.jobs | std::views::reverse) {
    for (const std::string& id : job.run ? job.needs : Strings()) {
      plan::Job& need = *by_id.at(id);
      if (need.run) continue;
      const Digest& bundle = records.jobs.at(id).bundle;
      if (job.kind == Kind::kTest && !bundle.empty()) {
        if (narrowing.stored.emplace(id, bundle).second)
          need.reason += "; its bundle is in the store";
        continue;
      }
      need.run = true;
      need.reason = fmt("{} needs it", job.id);
      narrowing.skipped.erase(id);
      narrowing.stored.erase(id);
    }
  }
  return narrowing;
}

}  // namespace cukiln::changes
