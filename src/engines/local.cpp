#include "engines/local.h"

#include <algorithm>

#include "base/glob.h"
#include "build/build.h"
#include "build/build_tree.h"
#include "build/python.h"
#include "bundle/open.h"
#include "bundle/pack.h"
#include "bundle/prebuilt.h"
#include "changes/remember.h"
#include "engines/batches.h"
#include "engines/container.h"
#include "job/failure.h"
#include "platform/console.h"
#include "platform/interrupt.h"
#include "platform/process.h"
#include "project/fingerprint.h"
#include "project/sources.h"
#include "report/compiles.h"
#include "report/terminal.h"
#include "runner/test_job.h"

namespace cukiln::engines {
namespace {

using plan::Kind;
using runner::JobResult;
using runner::Status;

std::string describe_compiles(const compile::Tally& tally) {
  if (tally.compiles() == 0) return "the cache saw no compile";
  return fmt("{} of {} cached", tally.hits, count_of(tally.compiles(), "compile")) +
         (tally.device_reused > 0 ? fmt(", {} reused device code", tally.device_reused) : "");
}

class LocalEngine {
 public:
  LocalEngine(const config::Config& config, const plan::Plan& plan, LocalOptions options)
      : config_(config),
        plan_(plan),
        options_(std::move(options)),
        workspace_{config.project},
        sources_(config),
        worker_(!options_.build.fingerprint.empty()) {
    if (!worker_) {
      options_.build.fingerprint = sources_.fingerprint();
      sources_.save();
    }
    run_.fingerprint = options_.build.fingerprint;
    // Without git, the worker would list other files.
    if (options_.shares_checkout && platform::find_program("git") &&
        sources_.fingerprint() != run_.fingerprint) {
      console::status("Warning", "sources changed since the job was submitted",
                      console::Tone::kWarning);
      run_.fingerprint.clear();
    }
  }

  LocalRun run(std::span<const plan::Job> jobs) {
    if (!worker_) remove_unplanned_bundles();
    if (!worker_ && fs::exists(workspace_.results())) {
      fs::copy(workspace_.results(), earlier_results_.path());
    }
    std::vector<plan::Job> ordered(jobs.begin(), jobs.end());
    std::vector<plan::Job> redone = ordered;
    std::erase_if(redone, [&](const plan::Job& job) { return !keeps_result(job); });
    forget_results(workspace_, redone);
    std::ranges::stable_partition(ordered,
                                  [](const plan::Job& job) { return job.kind == Kind::kBuild; });
    std::ranges::stable_partition(ordered,
                                  [](const plan::Job& job) { return job.kind == Kind::kCheck; });
    for (const plan::Job& job : ordered) {
      if (!restore(job)) run(job);
    }
    compile::flush_uploads();
    if (!worker_) {
      toolkit::create_missing_lock(config_.project);
      confirm_sources(sources_, run_);
    }
    return std::move(run_);
  }

 private:
  /// A result that another machine left stays.
  [[nodiscard]] bool keeps_result(const plan::Job& job) const {
    return job.platform == platform::host_platform() && (job.kind != Kind::kTest || options_.tests);
  }

  bool restore(const plan::Job& job) {
    const auto key = options_.stored.find(job.id);
    if (key == options_.stored.end() || statuses_.contains(job.id) || !keeps_result(job))
      return false;
    const std::optional<Digest> fingerprint =
        changes::restore_bundle(config_, plan_, job, key->second, sources_, run_.fingerprint);
    if (!fingerprint) return false;
    const JobResult& result = run_.results.emplace_back(
        result_for(job, *fingerprint, Status::kPassed, "its bundle was taken from the store"));
    report::print_job(result);
    runner::write_result(workspace_.results(), result);
    statuses_[job.id] = result.status;
    restored_.insert(job.id);
    return true;
  }

  [[nodiscard]] bool is_portable(const std::string& id) const {
    const plan::Job& job = plan_.job(id);
    return !job.needs_toolkit && std::ranges::all_of(job.needs, [&](const std::string& need) {
      return is_portable(need);
    });
  }

  /// A build that serves every platform cannot send its tree here, so `make` repeats it.
  [[nodiscard]] bool is_repeated(const plan::Job& job, const std::string& need) const {
    return job.kind == Kind::kBuild && plan_.job(need).platform != job.platform &&
           is_portable(need);
  }

  void prepare_need(const plan::Job& job, const std::string& id) {
    if (is_repeated(job, id)) return;
    if (job.kind == Kind::kTest && worker_) {
      const fs::path file = runner::result_path(workspace_.results(), id);
      statuses_[id] = fs::exists(file) ? runner::read_result(file).status : Status::kNotRun;
      return;
    }
    // A build needs the other's tree, which a stored bundle does not bring.
    if (job.kind != Kind::kTest && restored_.erase(id) > 0) {
      statuses_.erase(id);
      std::erase_if(run_.results, [&](const JobResult& result) { return result.id == id; });
    }
    run(plan_.job(id));
  }

  void run(const plan::Job& job) {
    if (statuses_.contains(job.id)) return;
    for (const std::string& id : job.needs) prepare_need(job, id);
    const auto started = std::chrono::steady_clock::now();
    JobResult result{.id = job.id,
                     .kind = std::string(plan::kind_name(job.kind)),
                     .fingerprint = run_.fingerprint,
                     .reason = obstacle(job)};
    std::string shown_already;
    try {
      if (result.reason.empty()) perform(job, result);
    } catch (const build::StepFailed& failure) {
      record_failure(failure.problem(), result);
      shown_already = failure.tail();
    } catch (const std::exception& error) {
      record_failure(job::classify_exception(error), result);
    }
    // A test of a build reads only its bundle. Any other job may have read the old or the new
    // content of a file that changed meanwhile, so its result and its tree are for neither.
    if (job.build.empty() && result.status != Status::kNotRun && !confirm_sources(sources_, run_)) {
      result.fingerprint.clear();
      build::discard_build_state(workspace_, job.id);
    }
    const auto build_result = std::ranges::find(run_.results, job.build, &JobResult::id);
    if (build_result != run_.results.end() && build_result->fingerprint.empty())
      result.fingerprint.clear();
    result.seconds = platform::Seconds(std::chrono::steady_clock::now() - started).count();
    if (job.kind == Kind::kBuild)
      result.compiles = report::compiles_of(config_.project,
                                            project::find_snapshot_root(config_, sources_), result);
    if (job.kind != Kind::kTest && result.status != Status::kPassed && keeps_result(job)) {
      fs::remove(workspace_.bundle(job.id));
    }
    report::print_job(result);
    result.output += shown_already;
    if (keeps_result(job)) runner::write_result(workspace_.results(), result);
    statuses_[job.id] = result.status;
    run_.results.push_back(std::move(result));
  }

  /// Why the job cannot start; empty if it can.
  [[nodiscard]] std::string obstacle(const plan::Job& job) const {
    // Any machine can bundle a test's files, but pip picks requirements for the one that it is on.
    const bool anywhere =
        job.kind == Kind::kTest && !options_.tests && !config_.test(job.name).offline;
    if (job.platform != platform::host_platform() && !anywhere) {
      return fmt("it needs a {} machine", job.platform);
    }
    for (const std::string& id : job.needs) {
      const Status status = is_repeated(job, id) ? Status::kPassed : statuses_.at(id);
      if (status == Status::kPassed) continue;
      return fmt("it needs {}, which {}", id, status == Status::kFailed ? "failed" : "did not run");
    }
    return "";
  }

  void record_failure(const Problem& problem, JobResult& result) {
    result.status = problem.exit == Exit::kIncomplete ? Status::kBroken : Status::kFailed;
    result.reason = problem.message + (problem.place.empty() ? "" : " (" + problem.place + ")");
    result.output = problem.cause;
    result.hint = problem.hint;
    run_.misconfigured |= problem.exit == Exit::kUsage && !plan_.job(result.id).advisory;
  }

  void perform(const plan::Job& job, JobResult& result) {
    if (job.kind == Kind::kTest) return test(job, result);
    console::status(job.kind == Kind::kCheck   ? "Checking"
                    : job.kind == Kind::kMerge ? "Merging"
                                               : "Building",
                    job.id);
    const auto started = std::chrono::system_clock::now();
    build::Products products = make(job);
    if (job.kind == Kind::kCheck) {
      result.fingerprint = project::make_fingerprint(config_, run_.fingerprint, products.inputs);
    } else {
      result.notes = products.notes;
      const bundle::Packed packed = pack(job, products, result);
      if (job.kind == Kind::kBuild) result.reason = describe_compiles(products.tally);
      if (products.from_scratch && products.tally.nvcc_calls == 0 &&
          packed.gpu_code_made > started) {
        result.reason = "nvcc bypassed the cache";
        result.notes.emplace_back(
            "the cache saw no call of nvcc: run the `nvcc` on PATH, not the toolkit's own; with "
            "CMake use Ninja or make, since Visual Studio generators ignore compiler launchers");
      }
      products_[job.id] = std::move(products);
    }
    result.status = Status::kPassed;
  }

  build::Products make(const plan::Job& job) {
    std::vector<build::Products> needed;
    for (const std::string& id : job.needs) {
      if (!products_.contains(id)) {
        plan::Job repeated = plan_.job(id);
        repeated.platform = job.platform;
        console::status("Building", fmt("{} for {}", id, job.platform));
        products_.emplace(id, make(repeated));
      }
      needed.push_back(products_.at(id));
    }
    if (job.kind == Kind::kMerge) return build::run_merge(config_, job, needed, sources_);
    if (job.kind == Kind::kCheck) {
      build::Products products;
      products.inputs = build::run_check(config_, job, sources_, options_.build);
      return products;
    }
    if (auto prebuilt = bundle::take_prebuilt(config_, job, needed, sources_, options_.build))
      return std::move(*prebuilt);
    return build::run_build(config_, job, needed, sources_, options_.build);
  }

  bundle::Packed pack(const plan::Job& job, build::Products products, JobResult& result) {
    build::download_requirements(config_, plan_, job, options_.build, products);
    console::live(fmt("{:>12} {}", "Packing", job.id));
    bundle::Packed packed = bundle::pack(config_, plan_, job, products, sources_, run_.fingerprint);
    console::live("");
    result.fingerprint = packed.fingerprint;
    result.notes.append_range(packed.notes);
    std::vector<plan::Job> tests;
    for (const plan::Job& test : plan_.jobs) {
      if (packed.rewritten && test.build == job.id) tests.push_back(test);
    }
    forget_results(workspace_, tests);
    return packed;
  }

  void test(const plan::Job& job, JobResult& result) {
    if (job.build.empty() && !(worker_ && options_.tests)) pack(job, {}, result);
    if (!options_.tests) {
      result.kind = "build";
      result.status = Status::kPassed;
      result.reason = "its files are bundled";
      return;
    }
    const fs::path archive = workspace_.bundle(bundle_of(job));
    const Strings notes = std::exchange(result.notes, {});
    if (!job.runner.empty() && config_.runner(job.runner).container) {
      result.fingerprint = bundle::read_manifest(archive).fingerprint;
      result = test_in_container(*config_.runner(job.runner).container, archive, result);
    } else {
      // Each job gets a fresh copy, outside the project, as it would on another machine.
      const TempDir folder;
      runner::Options options{.archive = fs::proximate(archive), .times = earlier_results_.path()};
      options.toolkit = toolkit::request_for(config_, job);
      options.toolkit.locked = options_.build.locked;
      report::TestProgress progress;
      result =
          runner::run_test_job(bundle::open(archive, folder.path()), job.id, options, progress);
    }
    result.notes.append_range(notes);
  }

  void remove_unplanned_bundles() const {
    // What a run that was killed while packing left behind.
    for (const fs::path& folder : expand_glob(workspace_.bundles(), "cukiln.*.tmp"))
      fs::remove_all(folder);
    for (const fs::path& file : expand_glob(workspace_.bundles(), "*.tar.zst")) {
      const std::string id = file.stem().stem();
      // A file that cukiln did not pack here may be an input.
      if (!std::ranges::contains(plan_.jobs, id, &plan::Job::id) &&
          fs::exists(workspace_.state() / id / "bundle")) {
        fs::remove(file);
      }
    }
  }

  const config::Config& config_;
  const plan::Plan& plan_;
  LocalOptions options_;
  project::Workspace workspace_;
  project::Sources sources_;
  bool worker_;
  std::set<std::string> restored_;
  TempDir earlier_results_;  ///< Their times order the tests.
  std::map<std::string, Status> statuses_;
  std::map<std::string, build::Products> products_;
  LocalRun run_;
};

}  // namespace

platform::FileLock lock_project(const project::Workspace& workspace) {
  workspace.create();
  const fs::path file = workspace.state() / "lock";
  if (auto lock = platform::FileLock::try_acquire(file)) return std::move(*lock);
  console::status("Waiting", "for another cukiln in this project", console::Tone::kWarning);
  return platform::FileLock::acquire(file);
}

void forget_results(const project::Workspace& workspace, std::span<const plan::Job> jobs) {
  std::set<std::string> tests;
  for (const plan::Job& job : jobs) {
    if (job.platform != platform::host_platform()) continue;
    fs::remove(runner::result_path(workspace.results(), job.id));
    if (job.kind != Kind::kTest) continue;
    fs::remove(runner::result_path(workspace.results(), job.id + ".partial"));
    tests.insert(job.id);
  }
  if (tests.empty()) return;
  for (const fs::path& file : expand_glob(workspace.results(), "*.shard-*.json")) {
    const std::string name = file.filename();
    if (tests.contains(name.substr(0, name.rfind(".shard-")))) fs::remove(file);
  }
}

bool confirm_sources(project::Sources& sources, LocalRun& run) {
  const Strings names = sources.find_changes();
  sources.save();
  if (names.empty()) return true;
  console::status("Warning", "sources changed during the run: " + project::summarize_names(names),
                  console::Tone::kWarning);
  run.fingerprint.clear();
  return false;
}

LocalRun run_under_lock(const config::Config& config, const plan::Plan& plan,
                        std::span<const plan::Job> jobs, const LocalOptions& options) {
  return LocalEngine(config, plan, options).run(jobs);
}

LocalRun run_locally(const config::Config& config, const plan::Plan& plan,
                     std::span<const plan::Job> jobs, const LocalOptions& options) {
  const project::Workspace workspace{config.project};
  workspace.create();
  std::optional<platform::FileLock> lock;
  if (options.build.fingerprint.empty()) lock = lock_project(workspace);
  return run_under_lock(config, plan, jobs, options);
}

}  // namespace cukiln::engines
