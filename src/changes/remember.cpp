#include "changes/remember.h"

#include <algorithm>

#include "bundle/contents.h"
#include "bundle/open.h"
#include "bundle/pack.h"
#include "changes/learn.h"
#include "changes/patterns.h"
#include "job/cache_store.h"
#include "platform/console.h"
#include "project/workspace.h"

namespace cukiln::changes {
namespace {

/// A larger one would push more out of the cache than its rebuild costs.
constexpr std::uint64_t kLargestBundle = 256ULL << 20;

void warn(const std::string& text) { console::status("Warning", text, console::Tone::kWarning); }

/// Whether the build read a file of the checkout that git ignores, and that the config does not
/// name by its very path. Its content may be in the bundle, and may be a secret.
bool has_read_private_file(const Checkout& checkout, const Learner& learner, const plan::Job& job,
                           const Record& record) {
  std::set<std::string> names = checkout.unseen_inputs();
  for (const auto& [key, state] : record.loose) {
    const project::InputKind kind = project::get_input_kind(key);
    if ((kind == project::InputKind::kFile && state != "absent") ||
        kind == project::InputKind::kCode) {
      names.insert(project::get_input_name(key));
    }
  }
  const Strings& patterns = checkout.config.build(job.name).inputs;
  return std::ranges::any_of(names, [&](const std::string& name) {
    // A tracked link may lead to an ignored file.
    std::error_code error;
    const auto target =
        checkout.name_of(fs::weakly_canonical(checkout.config.project / name, error));
    return target && !learner.is_tracked(*target) && !std::ranges::contains(patterns, name, tidied);
  });
}

/// Returns the bundle's key in the store, or an empty one if it must be built again instead.
Digest store_bundle(const Checkout& checkout, const plan::Plan& plan, const plan::Job& job,
                    const Learner& learner, const Record& record) {
  const config::Config& config = checkout.config;
  const fs::path archive = project::Workspace{config.project}.bundle(job.id);
  // Downloaded requirements follow from the tests' files, and would go stale.
  const auto is_offline = [&](const config::Test& test) {
    return test.build.text == job.name && test.offline;
  };
  if (!std::ranges::contains(plan.jobs, job.id, &plan::Job::build) ||
      std::ranges::any_of(config.tests, is_offline) || fs::file_size(archive) > kLargestBundle ||
      record.has_checkout_path || has_read_private_file(checkout, learner, job, record)) {
    return "";
  }
  const bundle::Manifest manifest = bundle::read_manifest(archive);
  Strings sources;
  for (const auto* members : {&manifest.files, &manifest.links}) {
    for (const std::string& member : *members | std::views::keys) {
      if (member.starts_with("external/")) return "";
      if (!member.starts_with("project/") || member.starts_with("project/.cukiln/")) continue;
      const fs::path original = bundle::origin_of(member, config.project);
      const bool is_unmodified =
          members == &manifest.links
              ? fs::is_symlink(original)
              : fs::is_regular_file(original) && sha256_file(original) == members->at(member);
      if (!is_unmodified) continue;
      if (!learner.is_tracked(member.substr(8))) return "";
      sources.push_back(member);
    }
  }
  const std::string bytes = read_file(archive);
  Digest key = sha256(bytes);
  const store::Store store = job::open_store(config);
  store::EntryWriter entry;
  store.put(key, entry.add_plain("bundle", bytes)
                     .add("sources", Json(sources).dump())
                     .add("inputs",
                          project::serialize_inputs(bundle::load_build_inputs(config, job.id))));
  store.upload_queue(true);
  return key;
}

}  // namespace

Learned learn(const config::Config& config, const plan::Plan& plan, const Strings& ids) {
  Learned learned;
  const auto checkout = ids.empty() ? std::nullopt : Checkout::find(config);
  if (!checkout) return learned;
  Learner learner(*checkout);
  for (const std::string& id : ids) {
    if (plan.job(id).kind == plan::Kind::kTest) continue;  // Only its files were bundled.
    try {
      Record record = learner.learn(plan.job(id));
      record.bundle = store_bundle(*checkout, plan, plan.job(id), learner, record);
      learned[id] = std::move(record);
    } catch (const std::exception& error) {
      warn(fmt("the inputs of {} were not learned: {}", id, error.what()));
    }
  }
  return learned;
}

void remember(const config::Config& config, const plan::Plan& plan,
              std::span<const runner::JobResult> results, const Narrowing& narrowing,
              const std::function<Learned(const Strings&)>& inputs_of) try {
  const auto checkout = Checkout::find(config);
  const auto head = checkout ? checkout->if_clean() : std::nullopt;
  if (!head) return;
  const store::Store store = job::open_store(config);
  Records records = Records::load(store, head->key);
  bool is_modified = false;
  if (!narrowing.skipped.empty()) {
    records.import_jobs(Records::load(store, narrowing.base), [&](const std::string& id) {
      const bool is_new = narrowing.skipped.contains(id) && !records.jobs.contains(id);
      is_modified |= is_new;
      return is_new;
    });
  }
  const auto put_record = [&](const runner::JobResult& result, Record record) {
    record.seconds = result.seconds;
    record.time = std::chrono::duration_cast<std::chrono::milliseconds>(
                      std::chrono::system_clock::now().time_since_epoch())
                      .count();
    records.put(result.id, record);
    is_modified = true;
  };
  project::InputReader reader(config);
  Strings builds;
  for (const runner::JobResult& result : results) {
    const Records::Job* pass = records.find_pass(result.id);
    if (result.kind == "check") continue;
    if (result.status == runner::Status::kFailed) put_record(result, {{.failed = true}});
    if (result.status != runner::Status::kPassed ||
        (pass != nullptr && !reader.find_change(pass->loose)))
      continue;
    if (result.kind == "test") {
      Record record;
      for (const std::string& pattern :
           list_readable_patterns(config, config.test(plan.job(result.id).name))) {
        reader.add_input(record.loose, project::InputKind::kPattern, pattern);
      }
      put_record(result, record);
    } else if (!narrowing.skipped.contains(result.id)) {
      builds.push_back(result.id);
    }
  }
  for (const auto& [id, record] : inputs_of(builds)) {
    if (!std::ranges::contains(builds, id)) continue;
    // What was recorded of its tests and dependent builds was for the build's previous inputs.
    std::set<std::string> outdated_ids;
    if (records.find_pass(id) != nullptr) outdated_ids.insert(id);
    for (const plan::Job& job : plan.jobs) {
      if (std::ranges::none_of(
              job.needs, [&](const std::string& need) { return outdated_ids.contains(need); }))
        continue;
      outdated_ids.insert(job.id);
      const auto result = std::ranges::find(results, job.id, &runner::JobResult::id);
      if ((result == results.end() || result->status != runner::Status::kPassed) &&
          records.find_pass(job.id) != nullptr) {
        put_record({.id = job.id}, {{.failed = true}});
      }
    }
    put_record(*std::ranges::find(results, id, &runner::JobResult::id), record);
  }
  if (!is_modified) return;
  records.save(store, head->key);
  store.upload_queue(true);
} catch (const std::exception& error) {
  warn(fmt("this run was not recorded for `--since`: {}", error.what()));
}

std::optional<Digest> restore_bundle(const config::Config& config, const plan::Plan& plan,
                                     const plan::Job& job, const Digest& key,
                                     const project::Sources& sources,
                                     const Digest& source_digest) try {
  const auto entry = job::open_store(config).find(key);
  if (!entry) return std::nullopt;
  const TempDir scratch;
  entry->extract("bundle", scratch.path() / "bundle");
  return bundle::repack(
      config, plan, job,
      {scratch.path() / "bundle", parse_json(entry->text("sources"), "the stored bundle"),
       project::parse_inputs(entry->text("inputs"))},
      sources, source_digest);
} catch (const std::exception&) {
  return std::nullopt;  // The build says what is wrong, if anything is.
}

Strings list_inputs(const config::Config& config, std::span<const plan::Job> builds) {
  const auto checkout = Checkout::find(config);
  if (!checkout) config::reject("", "`inputs` needs git, and a repository with a commit", "");
  const auto head = checkout->if_clean();
  const Records records = head ? Records::load(job::open_store(config), head->key) : Records();
  std::vector<Change> files;
  for (const std::string& name : checkout->tracked()) files.push_back({name});
  std::ranges::sort(files, {}, &Change::path);
  const std::vector<bool> is_ignored = ignored(config, files);

  Learner learner(*checkout);
  std::set<std::string> inputs = {std::string(config::kFileName)};
  if (fs::exists(config.project / "cukiln.lock")) inputs.emplace("cukiln.lock");
  std::map<std::string, Strings> unknown;  // By table, the cells that have no build.
  std::set<std::string> known;
  for (const plan::Job& job : builds) {
    const config::Build& table = config.build(job.name);
    Record record;
    if (records.find_pass(job.id) != nullptr) {
      record = records.get(job.id);
    } else if (fs::exists(project::Workspace{config.project}.bundle(job.id))) {
      record = learner.learn(job);
    } else {
      unknown[job.name].push_back(job.id);
      continue;
    }
    inputs.insert_range(record.files);
    for (const std::string& pattern : table.inputs) {
      for (const std::size_t place : covered(pattern, files)) inputs.insert(files[place].path);
    }
    const bool first = known.insert(job.name).second;
    if (record.unseen.empty() || !table.inputs.empty()) continue;
    if (first) {
      warn(fmt(
          "{} may read any file, so [build.{}] lists all that are not ignored: give it `inputs`",
          record.unseen, job.name));
    }
    for (std::size_t i = 0; i < files.size(); ++i) {
      if (!is_ignored[i]) inputs.insert(files[i].path);
    }
  }
  for (const auto& [name, ids] : unknown) {
    if (!known.contains(name)) {
      throw Error({.message = fmt("the inputs of `{}` are not known yet", name),
                   .hint = fmt("run `cukiln build {}` first", name),
                   .exit = Exit::kIncomplete});
    }
    warn(fmt("not built, so left out: {}", join(ids, ", ")));
  }
  return {inputs.begin(), inputs.end()};
}

}  // namespace cukiln::changes
