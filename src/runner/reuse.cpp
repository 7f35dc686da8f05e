#include "runner/reuse.h"

#include <algorithm>
#include <mutex>
#include <ranges>
#include <set>

#include "base/parallel.h"
#include "cuda/compat.h"
#include "platform/cuda_driver.h"
#include "platform/file_status.h"
#include "runner/inputs.h"
#include "runner/python.h"

namespace cukiln::runner {
namespace {

constexpr std::chrono::days kLifetime{7};
constexpr std::size_t kLookUpsAtOnce = 16;
/// Changes when the meaning of a key or of a recorded pass does.
constexpr int kKeyVersion = 2;
/// A larger file outside the bundle is identified by its size and mtime.
constexpr std::uint64_t kMaxHashedSize = std::uint64_t{256} << 20;

std::int64_t now() {
  return std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now())
      .time_since_epoch()
      .count();
}

/// Whether a variable describes the shell or the machine, and so differs between any two runs.
bool is_incidental(const std::string& name) {
  static const Pattern incidental(
      R"(\A((SSH|XDG_SESSION|CUKILN)_.*|_|PWD|OLDPWD|SHLVL|TERM|LINES|COLUMNS|HOSTNAME|TMPDIR|)"
      R"(INVOCATION_ID|JOURNAL_STREAM|SYSTEMD_EXEC_PID|(CUDA|NVIDIA)_VISIBLE_DEVICES)\z)");
  return incidental.found_in(name);
}

/// Whether a variable is one of those with which a CI system or a scheduler describes a run.
bool describes_run(const std::string& name) {
  return starts_with_any(name, {"GITHUB_", "RUNNER_", "ACTIONS_", "CI_", "BUILDKITE_", "SLURM_",
                                "SLURMD_", "SRUN_", "AWS_"});
}

/// Less the folders that are new in each run.
std::string timeless(const Session& session, std::string_view text) {
  std::string result(text);
  for (const auto& [folder, name] : {std::pair{session.scratch, std::string_view("{scratch}")},
                                     {session.bundle.root, bundle::kRoot}}) {
    result = replace_all(replace_all(result, folder.native(), name), platform::native_text(folder),
                         name);
  }
  return result;
}

Digest digest_machine(const Session& session) {
  // A variable that describes the run counts only if the tests could ask for it by name.
  const auto run_variables =
      std::ranges::to<Strings>(session.env | std::views::keys | std::views::filter(describes_run));
  const std::set<std::string> mentioned = find_mentioned_names(session, run_variables);
  Hasher hasher;
  for (const auto& [name, value] : session.env) {
    if (describes_run(name) ? mentioned.contains(name) : !is_incidental(name))
      hasher.field(name).field(timeless(session, value));
  }
  for (const fs::path& folder : session.tool_dirs) {
    std::set<std::string> files;
    for (const auto& entry : fs::directory_iterator(folder)) {
      std::error_code not_a_file;
      files.insert(fmt("{} {}", entry.path().string(), entry.file_size(not_a_file)));
    }
    for (const std::string& file : files) hasher.field(file);
  }
  return hasher.digest();
}

/// Digests the files outside the bundle that a test's command and settings name: programs on PATH,
/// and absolute paths.
class ExternalFiles {
 public:
  explicit ExternalFiles(const Session& session) : session_(session) {}

  /// Returns an empty string if `text` names none.
  std::string digest_named_files(std::string text, bool searches_path) {
    std::ranges::replace_if(
        text, [](char character) { return kWordSeparators.contains(character); }, ' ');
    std::string digests;
    for (const std::string& word : split(text, ' ')) {
      const bool is_absolute = fs::path(word).is_absolute();
      if (!is_absolute && (!searches_path || word.empty() || word.contains('/'))) continue;
      const auto [entry, is_new] = digests_.try_emplace(word);
      if (is_new) entry->second = digest_file(is_absolute ? fs::path(word) : find_on_path(word));
      digests += entry->second;
    }
    return digests;
  }

  /// The same for one program, whose path may contain spaces.
  std::string digest_program(const std::string& name) {
    const auto [entry, is_new] = digests_.try_emplace(name);
    if (is_new) entry->second = digest_file(find_on_path(name));
    return entry->second;
  }

 private:
  static constexpr std::string_view kWordSeparators = "\t\n\"'`;,=|&<>()[]{}";

  [[nodiscard]] fs::path find_on_path(const std::string& name) const {
    const auto path = session_.env.find("PATH");
    return platform::find_program(name, path == session_.env.end() ? "" : path->second)
        .value_or(fs::path());
  }

  [[nodiscard]] std::string digest_file(const fs::path& path) const {
    // The scratch directory has the Python environment, whose scripts contain its random path.
    if (is_within(path, session_.bundle.root) || is_within(path, session_.scratch) ||
        starts_with_any(path.native(), {"/dev/", "/proc/", "/sys/"})) {
      return "";
    }
    const platform::FileStatus status = platform::status_of(path);
    if (status.kind != platform::FileStatus::Kind::kFile) return "";
    if (status.size > kMaxHashedSize) return fmt("{} {}", status.size, status.modified);
    try {
      return sha256_file(path);
    } catch (const Error&) {
      return "unreadable";
    }
  }

  const Session& session_;
  std::map<std::string, std::string> digests_;
};

/// What records are filed under: as much of a machine as a config says.
std::string machine_class(int sm, const std::string& driver) {
  return fmt("{} {}", sm, cuda::Driver::parse(driver).value_or(cuda::Driver{}).branch);
}

std::string machine_class(const Gpus& gpus) {
  return gpus.devices.empty() ? "host" : machine_class(gpus.devices[0].sm, gpus.driver);
}

std::string models(const Gpus& gpus) {
  return join(std::ranges::to<Strings>(gpus.devices | std::views::transform(&Device::name)), ",");
}

}  // namespace

Reuse::Reuse(const Session& session, const Tests& tests)
    : session_(session), tests_(tests), store_(open_store(session)) {
  const std::vector<Digest> inputs = digest_inputs(session, tests);
  const Digest machine = digest_machine(session);
  const Shard& shard = session.options.shard;
  const bundle::TestJob& test_job = session.job;
  const bundle::ToolkitSettings& toolkit = session.bundle.manifest.toolkit;
  const std::string job = timeless(
      session, dump_json({kKeyVersion, CUKILN_VERSION, session.platform(), test_job.mode,
                          test_job.cuda, test_job.python, test_job.runner, test_job.test,
                          test_job.constraints, test_job.library_dirs, session.placeholders,
                          toolkit.source, toolkit.components, toolkit.patches, toolkit.pins}));
  ExternalFiles external_files(session);
  std::string job_files = external_files.digest_named_files(
      join(session.config.setup.on(session.platform()), " "), true);
  for (const std::string& value : session.config.env.on(session.platform()) | std::views::values)
    job_files += external_files.digest_named_files(value, false);
  std::optional<std::string> packages;
  for (std::size_t i = 0; i < tests.size(); ++i) {
    const Test& test = tests[i];
    const bool is_native =
        !bundled_program(session.bundle, test.argv).empty() && !needs_python_environment(session);
    const std::string named_files =
        job_files + external_files.digest_named_files(join(test.argv, " "), !is_native) +
        external_files.digest_named_files(test.definition, false);
    Hasher local;
    local.field(machine).field(named_files);
    if (!is_native && !test.argv.empty()) {
      if (!packages) packages = python_packages(session);
      local.field(*packages).field(external_files.digest_program(test.argv[0]));
    }
    Hasher bundled;
    bundled.field(job).field(inputs[i]).field(test.name).field(
        timeless(session, dump_json({test.argv, test.definition})));
    if (test.is_command) bundled.field(fmt("{}/{}", shard.index, shard.count));
    keys_.push_back({.bundled = bundled.digest(),
                     .local = local.digest(),
                     .portable = is_native && session.tool_dirs.empty() && named_files.empty()});
  }
}

std::vector<Settled> Reuse::look_up(const std::string& machine, const Accept& accept,
                                    Gpus& gpus) const {
  // The files behind such a path are not in the bundle, so no key covers them.
  if (!session_.bundle.manifest.checkout_paths.empty()) return {};
  std::vector<std::optional<Settled>> found(tests_.size());
  std::mutex mutex;
  const auto read = [&](std::size_t i, const std::optional<store::Entry>& entry) {
    if (!entry) return false;
    const std::chrono::seconds age(now() -
                                   parse_number<std::int64_t>(entry->text("time")).value_or(0));
    if (std::chrono::abs(age) > kLifetime) return false;
    JobResult record = parse_result(entry->text("result"), "a record of a pass");
    if (!accept(keys_[i], record.gpus, entry->text("local"))) return false;
    for (CaseResult& result : record.cases) result.reused = result.status == CaseStatus::kPassed;
    found[i] = Settled{.test = i,
                       .cases = record.cases,
                       .worked = record.gpu_work == "seen",
                       .kernels = record.kernels,
                       .split = record.split};
    const std::scoped_lock lock(mutex);
    gpus = record.gpus;
    return true;
  };
  parallel_for(tests_.size(), store_.remote() ? kLookUpsAtOnce : 1, [&](std::size_t i) {
    const Digest key = sha256(keys_[i].bundled + machine);
    if (!read(i, store_.find(key, store::Store::Reach::kLocal))) read(i, store_.fetch(key));
  });
  // A test that runs needs the effects of those before it, and its fixtures' clean-up after it.
  for (bool changed = true; std::exchange(changed, false);) {
    for (std::size_t i = 0; i < tests_.size(); ++i) {
      std::vector<std::size_t> linked = tests_[i].after;
      if (!tests_[tests_[i].lead].after.empty()) linked.push_back(tests_[i].lead);
      for (const std::size_t other : linked) {
        if (found[i].has_value() == found[other].has_value()) continue;
        if (tests_[i].properties.disabled || tests_[other].properties.disabled) continue;
        found[i].reset();
        found[other].reset();
        changed = true;
      }
    }
  }
  std::vector<Settled> reused;
  for (auto& each : found) {
    if (each) reused.push_back(std::move(*each));
  }
  return reused;
}

std::vector<Settled> Reuse::find() const {
  const Gpus& here = session_.gpus;
  Gpus unused;
  return look_up(
      machine_class(here),
      [&](const Key& key, const Gpus& recorded, const Digest& local) {
        return local == key.local && models(recorded) == models(here) &&
               recorded.driver == here.driver;
      },
      unused);
}

std::vector<Settled> Reuse::find_all_for_runner(Gpus& gpus) const {
  const auto arch = cuda::Arch::parse(session_.job.gpu);
  const std::string& driver = session_.job.driver;
  if (!arch || driver.empty()) return {};
  // Where the tests could not run anyway, this machine's variables do not bear on them.
  const bool elsewhere = !platform::has_nvidia_device();
  Gpus recorded_on;
  auto reused = look_up(
      machine_class(arch->number, driver),
      [&](const Key& key, const Gpus& recorded, const Digest& local) {
        const bool same_driver =
            !driver.contains('.') || (recorded.driver + ".").starts_with(driver + ".");
        return same_driver && (local == key.local || (elsewhere && key.portable));
      },
      recorded_on);
  const auto enabled =
      std::ranges::count_if(tests_, [](const Test& test) { return !test.properties.disabled; });
  if (std::ssize(reused) < enabled) return {};
  gpus = recorded_on;
  return reused;
}

void Reuse::record(const std::vector<Settled>& results) const {
  if (!session_.bundle.manifest.checkout_paths.empty()) return;
  for (const Settled& result : results) {
    if (std::ranges::contains(result.cases, true, &CaseResult::reused)) continue;
    if (tests_[result.test].properties.disabled) continue;
    // Any other outcome replaces an earlier pass by a record that is too old to count.
    store::EntryWriter entry;
    entry.add_plain("time", std::to_string(result.clean ? now() : 0));
    if (result.clean) {
      entry.add_plain("local", keys_[result.test].local)
          .add("result", to_json_text(JobResult{.split = result.split,
                                                .gpus = session_.gpus,
                                                .gpu_work = result.worked ? "seen" : "none",
                                                .cases = result.cases,
                                                .kernels = result.kernels}));
    }
    store_.put(sha256(keys_[result.test].bundled + machine_class(session_.gpus)), entry);
  }
  // The machine may be gone as soon as the job ends.
  store_.upload_queue(false);
}

}  // namespace cukiln::runner
