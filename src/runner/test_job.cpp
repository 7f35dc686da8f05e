#include "runner/test_job.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/quoting.h"
#include "cuda/fatbin.h"
#include "job/failure.h"
#include "platform/process_tree.h"
#include "runner/discovery.h"
#include "runner/gpus.h"
#include "runner/reuse.h"
#include "runner/scheduler.h"
#include "test/discovery/unselected_tests.h"
#include "test/exec/cuda_errors.h"
#include "test/symbol_versions.h"

namespace cukiln::runner {
namespace {

/// Thrown when the job is for another kind of machine.
class NotHere : public Error {
 public:
  using Error::Error;
};

const Gpus& require_gpus(JobResult& result) {
  result.gpus = probe_gpus();
  if (result.gpus.state == Gpus::State::kNone) {
    throw NotHere({.message = fmt("needs a GPU, and there is none ({})", result.gpus.reason),
                   .hint = "run `cukiln test` on this bundle on a GPU machine, or set `gpu = "
                           "false` for host-only tests"});
  }
  if (result.gpus.state == Gpus::State::kUnusable) {
    throw BrokenRunner(
        {.message = "the GPU is unusable: " + result.gpus.reason,
         .hint = "check `nvidia-smi`, and that the driver and its devices reach this process"});
  }
  return result.gpus;
}

void load_baseline(Session& session, const Gpus& gpus, JobResult& result) {
  if (session.config.baseline.empty() || !session.profiles() || session.options.measuring) return;
  const std::string& model = gpus.devices.at(0).name;
  session.baseline =
      read_baseline(session.bundle.project() / session.config.baseline, result.id, model);
  if (!session.baseline.empty()) return;
  result.notes.push_back(
      fmt("nothing was compared: {0} has no baseline for {1}; make one with `cukiln test BUNDLE "
          "--save-baseline {0}`",
          session.config.baseline, model));
}

/// A kernel that was renamed would otherwise be free to get slower, unseen.
void note_uncompared(const Baseline& baseline, JobResult& result) {
  std::size_t count = 0;
  const auto add = [&](const std::string& test, const std::vector<KernelRecord>& kernels) {
    for (const KernelRecord& kernel : kernels) {
      if (!baseline.contains(test) || !baseline.at(test).contains(kernel.name)) ++count;
    }
  };
  add("", result.kernels);
  for (const CaseResult& each : result.cases) add(each.name, each.kernels);
  if (count > 0) {
    result.notes.push_back(fmt("the baseline lacks {}; save it again", count_of(count, "kernel")));
  }
}

void measure_coverage(const Session& session, JobResult& result) {
  std::set<std::string> kernels;
  for (const auto& [file, binary] : session.bundle.manifest.binaries) {
    if (binary.images.empty() || !bundle::is_own_code(file)) continue;
    kernels.insert_range(cuda::kernel_names(session.bundle.root / file) |
                         std::views::transform(demangle));
  }
  for (const fs::path& wheel : session.job.wheels) {
    kernels.insert_range(cuda::kernel_names(wheel) | std::views::transform(demangle));
  }
  result.kernel_count = kernels.size();
  for (const KernelRecord& kernel : result.kernels) kernels.erase(kernel.name);
  for (const CaseResult& each : result.cases) {
    for (const KernelRecord& kernel : each.kernels) kernels.erase(kernel.name);
  }
  result.unlaunched_kernels.assign(kernels.begin(), kernels.end());
}

void collect(const Session& session, const Tests& tests, const Outcome& outcome,
             JobResult& result) {
  const test::SecretMasker masker(session.secrets);
  const auto add = [&](CaseResult each, const Strings& names) {
    if (each.status == CaseStatus::kFailed && !session.options.archive.empty()) {
      Strings words{"cukiln", "test", session.options.archive, "--job", result.id};
      for (const std::string& name : names)
        words.append_range(Strings{"--only", masker.mask_text(name)});
      each.reproduce = typed_command(words);
    }
    if (!each.forgiven.empty() &&
        !std::ranges::contains(result.notes, "forgiven: " + each.forgiven)) {
      result.notes.push_back("forgiven: " + each.forgiven);
    }
    result.cases.push_back(std::move(each));
  };
  for (const Settled& settled : outcome.settled) {
    const Test& test = tests[settled.test];
    // What fails only in company is reproduced in company.
    for (const CaseResult& each : settled.cases)
      add(each, {each.order_dependent ? test.parent : each.name});
    result.kernels.append_range(settled.kernels);
    if (!settled.split.empty()) result.split = settled.split;
  }
  for (const CaseResult& each : outcome.unexplained) add(each, {});
}

std::string gpu_work(const Outcome& outcome) {
  bool reused = false;
  for (const Settled& settled : outcome.settled) {
    if (!settled.worked) continue;
    if (!std::ranges::contains(settled.cases, true, &CaseResult::reused)) return "seen";
    reused = true;
  }
  return reused ? "reused" : outcome.gpu_usage.unobserved ? "unobserved" : "none";
}

/// Throws if more tests were skipped than `max_skipped` allows. Fixtures are not counted.
void enforce_skip_limit(const config::SkipLimit& limit, const Tests& tests,
                        const Outcome& outcome) {
  std::size_t test_count = 0, skipped_count = 0;
  for (const Settled& settled : outcome.settled) {
    if (tests[settled.test].properties.is_fixture()) continue;
    test_count += settled.cases.size();
    skipped_count += std::ranges::count(settled.cases, CaseStatus::kSkipped, &CaseResult::status);
  }
  if (static_cast<double>(skipped_count * (limit.is_percentage ? 100 : 1)) <=
      limit.value * static_cast<double>(limit.is_percentage ? test_count : 1))
    return;
  throw Error(
      {.message = fmt("{} of {} tests were skipped, and `max_skipped` is {}{}", skipped_count,
                      test_count, limit.value, limit.is_percentage ? "%" : ""),
       .hint = "fix the cause of the skips, or raise `max_skipped` if they are expected"});
}

/// Throws unless the job tested something, and on the GPU if it is meant to.
void require_substance(const Session& session, const Tests& tests, const Outcome& outcome,
                       JobResult& result) {
  if (result.cases.empty()) {
    const bool narrowed = !session.config.filter.empty() || result.partial || !result.shard.empty();
    throw Error(narrowed ? "no test matches the filter, `--only` or shard" : "no tests were found");
  }
  const bool only_fixtures = std::ranges::all_of(tests, &Properties::is_fixture, &Test::properties);
  const auto counts = [&](const Settled& settled) {
    return (only_fixtures || !tests[settled.test].properties.is_fixture()) &&
           std::ranges::contains(settled.cases, CaseStatus::kPassed, &CaseResult::status);
  };
  if (std::ranges::none_of(outcome.settled, counts)) throw Error("every test was skipped");
  if (!result.partial) enforce_skip_limit(session.config.max_skipped, tests, outcome);
  if (outcome.gpu_usage.was_every_launch_rejected()) {
    const std::string message = "every kernel launch was rejected: " +
                                test::describe_cuda_error(*outcome.gpu_usage.launch_error);
    if (!result.partial) {
      throw Error({.message = message,
                   .hint = "check the launch configuration and `archs`, and call cudaGetLastError "
                           "after each launch"});
    }
    result.notes.push_back(message);
  }
  if (result.gpu_work == "unobserved") {
    result.notes.emplace_back(
        fmt("whether the GPU did any work could not be observed: {}",
            kHasObserver ? "a test had a CUDA context under its own ncu, or with its own path to "
                           "the driver"
                         : "on Windows, only `ncu` mode sees it"));
  }
  if (result.gpu_work != "none") return;
  if (session.config.require_gpu_work && !result.partial) {
    throw Error({.message = "no test did any GPU work",
                 .hint =
                     "no kernel was launched and no memory copied: see whether the tests found the "
                     "GPU, or set `gpu = false` if they need none"});
  }
  result.notes.emplace_back("no test did any GPU work");
}

void remember(History history, const Session& session, const Tests& tests, const Outcome& outcome) {
  const test::SecretMasker masker(session.secrets);
  for (const Settled& settled : outcome.settled) {
    if (!settled.trait) continue;
    Trait& trait = history.traits[masker.mask_text(tests[settled.test].name)];
    const Trait earlier = std::exchange(trait, *settled.trait);
    trait.needs_streams |= earlier.needs_streams;
    trait.needs_gpu |= earlier.needs_gpu;
  }
  history.save(session.job.id);
}

void run(Session& session, Listener& listener, JobResult& result) {
  const config::Test& config = session.config;
  if (session.platform() != platform::host_platform()) {
    throw NotHere(fmt("needs a {} machine", session.platform()));
  }
  if (!kHasObserver && result.mode == "cupti") {
    throw Error({.message = "`cupti` mode does not run on Windows",
                 .hint = "use `ncu` mode there, which also records each kernel and its time"});
  }
  const bool reuses = config.reuse && !session.options.measuring && !result.partial;
  const bool may_spare_gpu = reuses && !always_takes_gpu(session.job);
  if (config.gpu && !may_spare_gpu) require_gpus(result);

  prepare(session);
  test::check_symbol_versions(session);
  const History times = History::from_results(session.options.times, result.id);
  Tests discovered = discover(session);
  Strings unselected = test::find_unselected_tests(session, discovered);
  const auto [tests, split] = select(session, std::move(discovered), times);
  result.split = split;
  if (!config.max_skipped.is_percentage)
    result.max_skipped_count = static_cast<std::int64_t>(config.max_skipped.value);
  const History history = History::load(result.id);
  Schedule schedule{.session = session, .tests = tests, .history = history, .times = times};

  std::optional<Reuse> reuse;
  if (reuses) reuse.emplace(session, tests);
  if (config.gpu && may_spare_gpu) schedule.reused = reuse->find_all_for_runner(result.gpus);
  const bool takes_gpu = config.gpu && schedule.reused.empty();
  if (takes_gpu) {
    prepare_gpu(session, tests, require_gpus(result), result.notes);
    load_baseline(session, session.gpus, result);
  }
  if (reuse && schedule.reused.empty()) schedule.reused = reuse->find();
  if (config.gpu && !takes_gpu)
    result.notes.emplace_back("every test was reused, so no GPU was taken");

  listener.job_started(result, tests.size());
  Outcome outcome = run_tests(schedule, listener);
  if (outcome.gpu_usage.was_every_launch_rejected() && !schedule.reused.empty()) {
    // A reuse record does not say whether its test launched a kernel.
    schedule.reused.clear();
    listener.job_started(result, tests.size());
    outcome = run_tests(schedule, listener);
  }
  collect(session, tests, outcome, result);
  remember(history, session, tests, outcome);
  unselected.append_range(outcome.unselected_cases);
  if (auto note = test::describe_unselected_tests(std::move(unselected)))
    result.notes.push_back(std::move(*note));
  if (config.gpu) result.gpu_work = gpu_work(outcome);
  if (!session.baseline.empty()) note_uncompared(session.baseline, result);
  if (result.mode == "cupti") measure_coverage(session, result);
  if (!result.shard.empty() && !result.split.empty()) {
    result.notes.push_back(
        fmt("the tests were divided as {}; every shard must show the same", result.split));
  }

  const bool failed = std::ranges::contains(result.cases, CaseStatus::kFailed, &CaseResult::status);
  if (takes_gpu && (failed || result.gpu_work == "none")) {
    if (const Gpus now = probe_gpus_again(); now.state != Gpus::State::kUsable) {
      throw BrokenRunner("the GPU stopped working during the tests: " + now.reason);
    }
  }
  if (reuse && result.gpu_work != "none" && result.gpu_work != "unobserved")
    reuse->record(outcome.settled);
  if (!failed) require_substance(session, tests, outcome, result);
  result.status = failed ? Status::kFailed : Status::kPassed;
}

}  // namespace

bool always_takes_gpu(const bundle::TestJob& job) {
  const config::Test config = job.test;
  return config.gpu && (!config.reuse || job.gpu.empty() || job.driver.empty());
}

JobResult run_test_job(const bundle::Bundle& bundle, const std::string& job_id,
                       const Options& options, Listener& listener) {
  const auto start = Clock::now();
  JobResult result{.id = job_id,
                   .kind = "test",
                   .fingerprint = bundle.manifest.fingerprint,
                   .partial = !options.only.empty()};
  if (options.shard.count > 1)
    result.shard = fmt("{}/{}", options.shard.index, options.shard.count);
  const auto stop = [&](Status status, const Problem& problem) {
    result.status = status;
    result.reason = problem.message;
    result.output = problem.cause;
    result.hint = problem.hint;
  };
  std::optional<TempDir> scratch;
  std::optional<platform::OrphanGuard> orphan_guard;
  std::optional<Session> session;
  try {
    const auto job = std::ranges::find(bundle.manifest.jobs, job_id, &bundle::TestJob::id);
    if (job == bundle.manifest.jobs.end()) throw Error("the bundle has no such job");
    result.mode = job->mode;
    session.emplace(Session{.bundle = bundle,
                            .job = *job,
                            .options = options,
                            .config = job->test,
                            .scratch = scratch.emplace().path()});
    orphan_guard.emplace();
    run(*session, listener, result);
  } catch (const NotHere& error) {
    stop(Status::kNotRun, error.problem());
  } catch (const BrokenRunner& error) {
    stop(Status::kBroken, error.problem());
  } catch (const std::exception& error) {
    const Problem problem = job::classify_exception(error);
    stop(problem.exit == Exit::kIncomplete ? Status::kBroken : Status::kFailed, problem);
  }
  if (session) test::SecretMasker(session->secrets).mask_job(result);
  result.seconds = seconds_since(start);
  return result;
}

}  // namespace cukiln::runner
