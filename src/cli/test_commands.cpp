#include <algorithm>
#include <future>

#include "bundle/open.h"
#include "cli/command.h"
#include "platform/console.h"
#include "platform/interrupt.h"
#include "project/fingerprint.h"
#include "project/sources.h"
#include "report/gate.h"
#include "report/junit.h"
#include "report/terminal.h"
#include "runner/baseline.h"
#include "runner/gpus.h"
#include "runner/test_job.h"

namespace cukiln::cli {
namespace {

using runner::JobResult;

constexpr const char* kResults = ".cukiln/results";
constexpr int kBaselineRuns = 5;

[[noreturn]] void refuse(std::string message, std::string hint) {
  throw Error({.message = std::move(message), .hint = std::move(hint), .exit = Exit::kUsage});
}

runner::Options read_options(const Arguments& arguments) {
  runner::Options options{.archive = arguments.get("BUNDLE"),
                          .only = arguments.all("--only"),
                          .times = arguments.has("--times") ? arguments.get("--times") : kResults,
                          .measuring = arguments.has("--save-baseline")};
  if (!fs::exists(options.archive)) {
    refuse(fmt("there is no bundle {}", options.archive.string()),
           "`cukiln build` leaves bundles in .cukiln/bundles");
  }
  if (arguments.has("--times") && !fs::is_directory(options.times)) {
    refuse(fmt("{} is not a folder", options.times.string()),
           "give a folder of results, such as .cukiln/results");
  }
  if (arguments.has("--shard")) {
    Strings parts = split(arguments.get("--shard"), '/');
    if (parts.size() != 2) parts = {"", ""};
    options.shard = {parse_number<std::uint16_t>(trim(parts[0])).value_or(0),
                     parse_number<std::uint16_t>(trim(parts[1])).value_or(0)};
    if (options.shard.index < 1 || options.shard.index > options.shard.count) {
      refuse(fmt("`{}` is not a shard", arguments.get("--shard")),
             "write K/N, with K from 1 to N, as in `--shard 1/4`");
    }
  }
  if (arguments.has("-j,--jobs")) {
    options.jobs = parse_number<std::size_t>(arguments.get("-j,--jobs")).value_or(0);
    if (options.jobs < 1 || options.jobs > 1024)
      refuse("--jobs is not a number from 1 to 1024", "write it as `-j 4`");
  }
  return options;
}

std::vector<bundle::TestJob> chosen_jobs(const bundle::Manifest& manifest, const Strings& names,
                                         bool measuring) {
  Strings ids;
  for (const bundle::TestJob& job : manifest.jobs) ids.push_back(job.id);
  for (const std::string& name : names) {
    if (std::ranges::contains(ids, name) ||
        std::ranges::contains(manifest.jobs, name, &bundle::TestJob::name))
      continue;
    refuse(fmt("the bundle has no test job `{}`", name), config::suggest(name, ids));
  }
  std::vector<bundle::TestJob> jobs = manifest.jobs;
  std::erase_if(jobs, [&](const bundle::TestJob& job) {
    const bool is_named =
        std::ranges::contains(names, job.id) || std::ranges::contains(names, job.name);
    return (!names.empty() && !is_named) || (measuring && job.mode != "ncu" && job.mode != "cupti");
  });
  if (jobs.empty() && measuring)
    refuse("no job measures kernels", "add \"cupti\" or \"ncu\" to a test's `modes`");
  if (jobs.empty()) {
    throw Error({.message = "the bundle has no test jobs",
                 .hint = fmt("add a [test.NAME] table with `build = \"{}\"`", manifest.name)});
  }
  return jobs;
}

/// Warns if the working directory is in a project whose sources differ from the bundle's.
void warn_if_stale(const bundle::Manifest& manifest, const fs::path& archive) {
  try {
    const config::Config config = config::load();
    if (project::Sources(config).fingerprint() == project::get_source_digest(manifest.fingerprint))
      return;
  } catch (const std::exception&) {
    return;  // Testing a bundle needs neither a checkout nor a valid config.
  }
  console::status("Warning",
                  fmt("{} is stale: the sources or the config changed since it was built; "
                      "`cukiln run` tests the current ones",
                      archive.string()),
                  console::Tone::kWarning);
}

/// Runs a job in a fresh copy of the bundle, so that no job sees what another left behind.
JobResult run_job(const bundle::TestJob& job, const runner::Options& options) {
  // The driver wakes while the bundle is unpacked.
  std::future<void> probe;
  if (runner::always_takes_gpu(job)) {
    probe = std::async(std::launch::async, [] { runner::probe_gpus(); });
  }
  const TempDir folder;
  const bundle::Bundle bundle = fs::is_directory(options.archive)
                                    ? bundle::open_folder(fs::absolute(options.archive))
                                    : bundle::open(options.archive, folder.path());
  report::TestProgress progress;
  JobResult result = runner::run_test_job(bundle, job.id, options, progress);
  report::print_job(result);
  return result;
}

JobResult measure(const bundle::TestJob& job, const runner::Options& options,
                  const fs::path& file) {
  std::vector<JobResult> runs;
  while (runs.size() < kBaselineRuns) {
    if (runs.emplace_back(run_job(job, options)).status != runner::Status::kPassed)
      return runs.back();
  }
  runner::save_baseline(file, runs);
  console::status("Saved", fmt("a baseline of {} runs in {}", runs.size(), file.string()));
  return runs.back();
}

int test(const Arguments& arguments) {
  const runner::Options options = read_options(arguments);
  const bundle::Manifest manifest = bundle::read_manifest(options.archive);
  const auto jobs = chosen_jobs(manifest, arguments.all("--job"), options.measuring);
  if (arguments.has("--junit"))
    fs::remove(arguments.get("--junit"));  // An interrupt must not leave an old one.
  warn_if_stale(manifest, options.archive);
  std::vector<JobResult> results;
  report::GateOptions gate_options{.here = arguments.has("--here")};
  for (const bundle::TestJob& job : jobs) {
    JobResult& result = results.emplace_back(
        options.measuring ? measure(job, options, arguments.get("--save-baseline"))
                          : run_job(job, options));
    if (job.advisory) gate_options.advisory.insert(job.id);
    try {
      runner::write_result(kResults, result);
    } catch (const std::exception& error) {
      std::error_code read_only;
      // It may be an earlier pass.
      if (!result.partial) fs::remove(runner::result_path(kResults, job.id), read_only);
      console::status("Warning", fmt("the result was not stored: {}", error.what()),
                      console::Tone::kWarning);
    }
  }
  if (arguments.has("--junit")) replace_file(arguments.get("--junit"), report::to_junit(results));
  const Exit exit = report::evaluate_gate(results, gate_options).exit;
  const auto has_failed_case = [](const JobResult& result) {
    return std::ranges::contains(result.cases, runner::CaseStatus::kFailed,
                                 &runner::CaseResult::status);
  };
  if ((results.size() > 1 && exit != Exit::kPassed) ||
      std::ranges::any_of(results, has_failed_case)) {
    console::log("────────────\n");
    report::print_failures(results);
  }
  return static_cast<int>(exit);
}

int gpus(const Arguments& arguments) {
  const runner::Gpus found = runner::examine_gpus(arguments.has("--launch"));
  const bool usable = found.state == runner::Gpus::State::kUsable;
  if (arguments.has("--json")) {
    console::print(to_json_text(found));
  } else if (!usable) {
    console::print(fmt("no usable GPU: {}\n", found.reason));
  }
  for (const runner::Device& device :
       arguments.has("--json") ? std::vector<runner::Device>{} : found.devices) {
    console::print(fmt("{}, sm_{}, {} free of {}, driver {}\n", device.name, device.sm,
                       format_size(device.free_memory), format_size(device.memory), found.driver));
  }
  while (usable && arguments.has("--hold")) platform::pause_for(std::chrono::hours(1));
  return static_cast<int>(usable ? Exit::kPassed : Exit::kIncomplete);
}

}  // namespace

Commands test_commands() {
  using enum Parameter::Kind;
  return {{.name = "test",
           .summary = "Run a bundle's tests, with no checkout and no compiler",
           .example = "cukiln test kernels.tar.zst --junit report.xml",
           .parameters = {{"BUNDLE", kRequired, "A bundle that `cukiln build` made"},
                          {"--here", kFlag, "Run only the jobs that this machine can"},
                          {"--junit", kOptional, "Write a JUnit report to this file"},
                          {"--job", kMany, "Run only this job, by its id or its table's name"},
                          {"--only", kMany, "Run only the test of exactly this name"},
                          {"--shard", kOptional, "Run part K of N, written K/N"},
                          {"--times", kOptional, "Balance shards by the results in this folder"},
                          {"-j,--jobs", kOptional, "The most test processes at once"},
                          {"--save-baseline", kOptional,
                           "Measure the kernels five times, into this file"}},
           .run = test},
          {.name = "gpus",
           .summary = "Check this machine's GPUs, as `test` does first",
           .example = "cukiln gpus --launch",
           .parameters = {{"--json", kFlag, "Print JSON"},
                          {"--launch", kFlag, "Run a kernel on each"},
                          {"--hold", kFlag, "Then keep the driver initialised until interrupted"}},
           .run = gpus}};
}

}  // namespace cukiln::cli
