#include "engines/slurm.h"

#include <algorithm>
#include <fstream>
#include <set>

#include "engines/batches.h"
#include "engines/slurm_client.h"
#include "platform/console.h"
#include "platform/interrupt.h"
#include "project/fingerprint.h"
#include "project/sources.h"
#include "report/terminal.h"

namespace cukiln::engines {
namespace {

using Clock = std::chrono::steady_clock;
using plan::Kind;
using runner::JobResult;
using runner::Status;
using namespace std::chrono_literals;

constexpr std::size_t kBuildCores = 8;
constexpr auto kLongestSilence = 10min;  // Of the controller.
constexpr auto kFileSystemLag = 60s;     // NFS may show a node's new file this much later.

struct Submission {
  Jobs jobs;
  fs::path log;
  std::streamoff shown = 0;  ///< How much of the log.
  bool started = false;
  std::string waiting_for;
};

/// Whether one of the options is among `names`, with or without a value joined to it.
bool mentions(const Strings& options, std::initializer_list<std::string_view> names) {
  return std::ranges::any_of(options, [&](std::string_view option) {
    return std::ranges::contains(names,
                                 option.substr(0, option.starts_with("--") ? option.find('=') : 2));
  });
}

/// What it means that Slurm, and not the job itself, ended it.
std::pair<Status, std::string> verdict_on(const SlurmState& state) {
  static const std::map<std::string, std::pair<Status, std::string>> kVerdicts = {
      {"TIMEOUT", {Status::kNotRun, "it reached Slurm's time limit"}},
      {"DEADLINE", {Status::kNotRun, "it reached Slurm's deadline"}},
      {"OUT_OF_MEMORY", {Status::kFailed, "it ran out of the memory that Slurm gave it"}},
      {"CANCELLED", {Status::kNotRun, "it was cancelled"}},
      {"PREEMPTED", {Status::kNotRun, "it was preempted"}},
      {"NODE_FAIL", {Status::kBroken, "its node was lost"}},
      {"BOOT_FAIL", {Status::kBroken, "its node did not start"}}};
  const auto found = kVerdicts.find(state.name);
  if (found != kVerdicts.end()) return found->second;
  return {Status::kBroken, "it ended with no result that can be trusted"};
}

class SlurmEngine {
 public:
  SlurmEngine(const config::Config& config, const LocalOptions& options, std::string partition,
              const Strings& forwarded)
      : config_(config),
        workspace_{config.project},
        fingerprint_(options.build.fingerprint),
        stored_(options.stored),
        partition_(std::move(partition)),
        cores_(std::min(cores_in_partition(partition_), kBuildCores)),
        worker_{platform::own_executable(), "work", "--fingerprint", fingerprint_} {
    worker_.append_range(forwarded);
  }

  /// `bundled` holds the outcome of packing the tests that have no build.
  std::map<std::string, JobResult> run(std::span<const plan::Job> jobs,
                                       std::span<const JobResult> bundled) {
    for (const Jobs& batch : batches_of(jobs)) submit(batch, "");
    for (const plan::Job& job : jobs) {
      if (job.kind != Kind::kTest) continue;
      const auto own = std::ranges::find(bundled, job.id, &JobResult::id);
      if (own != bundled.end() && own->status != Status::kPassed) {
        settle(job, result_after(job, *own));
      } else if (results_.contains(job.build)) {
        settle(job, result_after(job, results_.at(job.build)));
      } else {
        submit({job}, job.build.empty() ? "" : "afterok:" + ids_.at(job.build));
      }
    }
    watch();
    return std::move(results_);
  }

 private:
  [[nodiscard]] Strings options_for(const plan::Job& job) const {
    Strings own = job.gpu ? config_.slurm.test : config_.slurm.build;
    if (!job.runner.empty()) own.append_range(config_.runner(job.runner).slurm);
    Strings options;
    if (!partition_.empty()) options.push_back("--partition=" + partition_);
    if (job.kind == Kind::kBuild || job.kind == Kind::kMerge) {
      options.push_back(fmt("--cpus-per-task={}", cores_));
    }
    if (job.gpu && !mentions(own, {"--gres", "--gpus", "--gpus-per-node", "--gpus-per-socket",
                                   "--gpus-per-task", "-G"})) {
      options.emplace_back("--gres=gpu:1");
    }
    // squeue would not list such a job under its id, and it would run on unwatched.
    if (mentions(own, {"--clusters", "--cluster", "-M", "--array", "-a"})) {
      throw Error({.message = "sbatch's `--clusters` and `--array` cannot be used",
                   .hint = "remove the option; SLURM_CLUSTERS chooses another cluster"});
    }
    options.append_range(own);  // sbatch takes the last of an option.
    return options;
  }

  /// Returns Slurm's id; empty if the jobs were settled instead.
  std::string submit(const Jobs& jobs, const std::string& dependency) {
    const plan::Job& last = jobs.back();
    const fs::path log = workspace_.log(last.id + ".slurm");
    try {
      if (last.platform != platform::host_platform()) {
        throw Error(
            {.message = fmt("it needs a {} machine", last.platform), .exit = Exit::kIncomplete});
      }
      replace_file(log, "");
      Strings options = options_for(last);
      options.push_back("--output=" + log.lexically_relative(config_.project).string());
      if (!dependency.empty()) options.push_back("--dependency=" + dependency);
      Strings argv = worker_;
      for (const plan::Job& job : jobs) {
        argv.push_back(stored_.contains(job.id) ? job.id + "@" + stored_.at(job.id) : job.id);
      }
      std::string id = slurm_.submit(last.id, options, argv, config_.project);
      console::status("Submitted", fmt("{} as Slurm job {}", last.id, id));
      for (const plan::Job& job : jobs) ids_[job.id] = id;
      open_[id] = {jobs, log};
      return id;
    } catch (const Error& error) {
      const bool elsewhere = error.problem().exit == Exit::kIncomplete;
      for (const plan::Job& job : jobs) {
        JobResult result = result_for(job, fingerprint_,
                                      elsewhere ? Status::kNotRun : Status::kBroken, error.what());
        result.output = error.problem().cause;
        result.hint = error.problem().hint;
        settle(job, result);
      }
      return "";
    }
  }

  void settle(const plan::Job& job, const JobResult& result) {
    report::print_job(result);
    // A result that a machine of another platform left stays.
    if (job.platform == platform::host_platform())
      runner::write_result(workspace_.results(), result);
    results_[result.id] = result;
  }

  /// Returns whether there was more.
  static bool show_log(Submission& submission, bool to_its_end) {
    std::ifstream file(submission.log, std::ios::binary);
    file.seekg(submission.shown);
    std::string text{std::istreambuf_iterator<char>(file), {}};
    if (!to_its_end) text.resize(text.rfind('\n') + 1);
    submission.shown += std::ssize(text);
    for (const std::string_view line : lines(text)) {
      console::log(fmt("{} | {}\n", submission.jobs.back().id, line));
    }
    return !text.empty();
  }

  void watch() {
    auto last_news = Clock::now();
    auto last_look = last_news;
    auto last_answer = last_news;
    while (!open_.empty()) {
      platform::pause_for(100ms);
      for (auto& [id, submission] : open_) {
        if (submission.started && show_log(submission, false) &&
            fs::exists(runner::result_path(workspace_.results(), submission.jobs.back().id))) {
          last_news = Clock::now();
        }
      }
      // The controller serves the whole cluster, so it is asked less often while nothing happens.
      const auto now = Clock::now();
      if (now - last_look < std::clamp<Clock::duration>((now - last_news) / 10, 250ms, 15s))
        continue;
      last_look = now;
      const auto states = slurm_.look();
      if (!states && now - last_answer > kLongestSilence) {
        throw Error({.message = "Slurm stopped answering", .exit = Exit::kIncomplete});
      }
      if (!states) continue;
      last_answer = now;
      // In the order of submission, so that a build is settled before its tests.
      for (const std::string& id : open_ | std::views::keys | std::ranges::to<Strings>()) {
        if (!states->contains(id) || !open_.contains(id)) continue;
        note(id, states->at(id), now);
      }
    }
  }

  void note(const std::string& id, const SlurmState& state, Clock::time_point seen) {
    Submission& submission = open_.at(id);
    submission.started = state.name != "PENDING";
    if (state.name == "PENDING" && state.reason != "None" && state.reason != "Dependency" &&
        std::exchange(submission.waiting_for, state.reason) != state.reason) {
      console::status("Waiting", fmt("{}: {}", submission.jobs.back().id, state.reason));
    }
    if (!state.is_final()) return;
    show_log(submission, true);
    std::set<std::string> without_bundle;
    for (const plan::Job& job : submission.jobs) {
      conclude(job, id, state, seen);
      if (job.kind != Kind::kTest && results_.at(job.id).status != Status::kPassed) {
        without_bundle.insert(job.id);
      }
    }
    open_.erase(id);
    if (without_bundle.empty()) return;
    // A batch succeeds if any of its builds does, so Slurm would start the others' tests too.
    Strings pointless;
    for (const auto& [other, waiting] : open_) {
      if (without_bundle.contains(waiting.jobs[0].build)) pointless.push_back(other);
    }
    SlurmClient::cancel(pointless);
  }

  void conclude(const plan::Job& job, const std::string& id, const SlurmState& state,
                Clock::time_point seen) {
    if (results_.contains(job.build) && results_.at(job.build).status != Status::kPassed) {
      return settle(job, result_after(job, results_.at(job.build)));
    }
    const fs::path file = runner::result_path(workspace_.results(), job.id);
    const bool spoke = open_.at(id).shown > 0;
    const bool expected = state.name == "COMPLETED" || (state.name == "FAILED" && spoke);
    while (expected && !fs::exists(file) && Clock::now() - seen < kFileSystemLag) {
      platform::pause_for(500ms);
    }
    if (fs::exists(file)) {
      JobResult own = runner::read_result(file);
      const bool ended_well = state.name == "COMPLETED" || state.name == "FORGOTTEN";
      if ((own.fingerprint.empty() ||
           project::get_source_digest(own.fingerprint) == fingerprint_) &&
          (ended_well || (state.name == "FAILED" && own.status != Status::kPassed))) {
        results_[job.id] = std::move(own);
        return;
      }
    }
    const auto [status, reason] = verdict_on(state);
    JobResult result =
        result_for(job, fingerprint_, status, fmt("{} (Slurm job {}: {})", reason, id, state.name));
    if (state.name == "FAILED" && !spoke) {
      result.hint = fmt("every node must see {} and {}", config_.project.string(), worker_[0]);
    }
    settle(job, result);
  }

  struct ByNumber {
    bool operator()(const std::string& left, const std::string& right) const {
      return std::pair(left.size(), left) < std::pair(right.size(), right);
    }
  };

  const config::Config& config_;
  project::Workspace workspace_;
  Digest fingerprint_;
  std::map<std::string, Digest> stored_;
  std::string partition_;
  std::size_t cores_;
  Strings worker_;
  SlurmClient slurm_;
  std::map<std::string, std::string> ids_;  ///< Slurm's, by the plan's.
  std::map<std::string, Submission, ByNumber> open_;
  std::map<std::string, JobResult> results_;
};

}  // namespace

LocalRun run_on_slurm(const config::Config& config, const plan::Plan& plan,
                      std::span<const plan::Job> jobs, LocalOptions options,
                      const std::string& partition, const Strings& forwarded) {
  require_linux("Slurm");
  const project::Workspace workspace{config.project};
  const auto lock = lock_project(workspace);
  project::Sources sources(config);
  sources.save();
  options.build.fingerprint = sources.fingerprint();
  SlurmEngine engine(config, options, partition, forwarded);

  forget_results(workspace, jobs);
  Jobs only_files;
  for (const plan::Job& job : jobs) {
    if (job.kind == Kind::kTest && job.build.empty()) only_files.push_back(job);
  }
  options.tests = false;
  LocalRun run = run_under_lock(config, plan, only_files, options);
  const auto results = engine.run(jobs, std::exchange(run.results, {}));

  for (const plan::Job& job : jobs) run.results.push_back(results.at(job.id));
  // A job may have waited in the queue while the sources changed, and so tested others. That
  // includes an edit that was reverted since.
  run.fingerprint = options.build.fingerprint;
  toolkit::create_missing_lock(config.project);
  const project::Sources::Files submitted_files = sources.get_files();
  const auto was_rewritten = [&](const auto& file) {
    return !file.second.counts_as.empty() &&
           sources.get_files().at(file.first).change_time != file.second.change_time;
  };
  if (!confirm_sources(sources, run) || std::ranges::any_of(submitted_files, was_rewritten)) {
    run.fingerprint.clear();
    for (JobResult& result : run.results) {
      if (result.status != Status::kPassed) continue;
      result.fingerprint.clear();
      runner::write_result(workspace.results(), result);
    }
  }
  return run;
}

}  // namespace cukiln::engines
