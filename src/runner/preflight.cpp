// What is checked on the GPU before any test runs.
#include <set>

#include "cuda/compat.h"
#include "platform/process.h"
#include "runner/embedded.h"
#include "runner/session.h"

namespace cukiln::runner {
namespace {

void check_runner(const Session& session, Strings& notes) {
  const auto expected = cuda::Arch::parse(session.job.gpu);
  const Device& device = session.gpus.devices.front();
  if (expected && expected->number != device.sm) {
    notes.push_back(fmt("the job is meant for {}, and ran on sm_{}", expected->name(), device.sm));
  }
}

std::set<std::string> idle_programs(const Session& session, const Tests& tests) {
  if (!session.config.run.on(session.platform()).empty()) return {};
  const std::set<std::string> chosen(std::from_range, tests | std::views::transform(&Test::parent));
  return bundle::idle_programs(session.bundle.manifest, session.bundle.root.string(),
                               [&](const build::Test& test) { return chosen.contains(test.name); });
}

void check_code(const Session& session, const Tests& tests, Strings& notes) {
  const bundle::Manifest& manifest = session.bundle.manifest;
  const auto driver = cuda::Driver::parse(session.gpus.driver);
  const auto refuse = [&](const std::string& what, const cuda::Verdict& verdict) {
    const Problem problem{.message = fmt("{}: {}", what, verdict.reason), .hint = verdict.cure};
    // The build was checked against what the config says of the runner, so that must be untrue.
    if (!session.job.gpu.empty() && !session.job.driver.empty()) throw BrokenRunner(problem);
    throw Error(problem);
  };
  if (const auto version = cuda::Version::parse(session.job.cuda); version && driver) {
    const cuda::Verdict verdict = cuda::judge_runtime(*version, *driver);
    if (!verdict.runs()) refuse("the bundle cannot run on this driver", verdict);
  }
  std::set<int> models;
  for (const Device& device : session.gpus.devices) models.insert(device.sm);
  std::size_t compiled_at_start = 0;
  const std::set<std::string> idle = idle_programs(session, tests);
  for (const auto& [file, binary] : manifest.binaries) {
    if (binary.images.empty() || !bundle::is_own_code(file) || idle.contains(file)) continue;
    const auto fatbins = cuda::read_fatbins(session.bundle.root / file);
    for (const int sm : models) {
      const cuda::Verdict verdict = cuda::judge(fatbins, {.gpu = {sm}, .driver = driver});
      if (!verdict.runs()) refuse(fmt("{} cannot run on sm_{}", file, sm), verdict);
      compiled_at_start += verdict.kind == cuda::Verdict::Kind::kJit ? 1 : 0;
    }
  }
  if (compiled_at_start > 0) {
    notes.push_back(fmt("the driver compiled PTX for {}: add this GPU to `archs` to save that time",
                        count_of(compiled_at_start, "file")));
  }
}

fs::path find_tool(const Session& session, const std::string& name) {
  const auto found = platform::find_program(name, session.env.at("PATH"));
  if (!found) throw BrokenRunner(fmt("`{}` is not on PATH", name));
  return *found;
}

/// Runs a kernel of cukiln's own under a tool, so that a tool which cannot work here is not taken
/// for hundreds of failing tests.
void try_tool(const Session& session, Strings argv, std::string_view sign_of_success) {
  const std::string tool = fs::path(argv.front()).stem();
  argv.append_range(Strings{platform::own_executable(), "gpus", "--launch"});
  const platform::Outcome outcome = platform::run(
      {.argv = argv, .env = session.env, .timeout = std::chrono::minutes(5), .merge_stderr = true});
  if (outcome.out.contains("ERR_NVGPUCTRPERM")) {
    throw BrokenRunner(
        {.message = "this user may not read the GPU's performance counters (ERR_NVGPUCTRPERM)",
         .hint = kWindows
                     ? "run as an administrator, or allow all users in the NVIDIA Control "
                       "Panel, under Developer"
                     : "in a container, add `--cap-add=SYS_ADMIN`; on a host, run as root, or put "
                       "`options nvidia NVreg_RestrictProfilingToAdminUsers=0` in a file under "
                       "/etc/modprobe.d and reboot"});
  }
  if (!outcome.ok() || !outcome.out.contains(sign_of_success)) {
    throw BrokenRunner({.message = fmt("{} does not work on this machine", tool),
                        .cause = outcome.out,
                        .hint = "name a version that fits the GPU and driver in `tools`"});
  }
}

void check_tools(Session& session) {
  const std::string& mode = session.job.mode;
  if (mode == "ncu" || names_tool(session.config.tools.on(session.platform()), "ncu")) {
    const fs::path ncu = find_tool(session, "ncu");
    try_tool(session, {ncu, "--clock-control", "none", "--metrics", "sm__cycles_elapsed.sum"},
             "sm__cycles_elapsed.sum");
    if (mode == "ncu") session.tool = ncu;
  }
  if (session.sanitizes()) {
    session.tool = find_tool(session, "compute-sanitizer");
    try_tool(session, {session.tool, "--tool", mode}, "SUMMARY: 0 ");
  }
  if (mode == "cupti") {
    for (const fs::path& folder : session.tool_dirs) {
      if (session.tool.empty()) session.tool = cupti_in(folder).value_or("");
    }
    if (session.tool.empty()) throw BrokenRunner("no CUPTI library was found");
    write_file(session.scratch / "libtracer.so", embedded::tracer());
  }
}

}  // namespace

void prepare_gpu(Session& session, const Tests& tests, const Gpus& gpus, Strings& notes) {
  session.gpus = gpus;
  check_runner(session, notes);
  check_code(session, tests, notes);
  check_tools(session);
  if (!kHasObserver) return;

  const fs::path folder = session.observer_dir();
  fs::create_directories(folder);
  write_file(folder / "libcuda.so.1", embedded::observer());
  fs::create_symlink("libcuda.so.1", folder / "libcuda.so");
  fs::create_symlink(gpus.library, folder / "libcukiln-driver.so");
}

}  // namespace cukiln::runner
