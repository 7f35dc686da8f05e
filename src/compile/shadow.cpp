#include "compile/shadow.h"

#include "compile/host_compiler.h"
#include "compile/step_words.h"
#include "compile/words.h"
#include "platform/console.h"
#include "platform/file_lock.h"
#include "platform/file_status.h"
#include "platform/interrupt.h"
#include "platform/process.h"
#include "store/store.h"

namespace cukiln::compile {
namespace {

/// Paths stay the real toolkit's, since they can reach the object.
std::string profile_for(const fs::path& nvcc, const fs::path& tools) {
  const auto real = read_if_present(nvcc.parent_path() / "nvcc.profile");
  if (!real) throw Uncacheable("there is no nvcc.profile beside nvcc");
  const std::string here = platform::native_text(nvcc.parent_path());
  return replace_all(replace_all(*real, "$(_HERE_)", here), "\r", "") +
         fmt("\n{0} = $(CICC_PATH)\n{1} = {2}\nCICC_PATH = {2}\nPATH += {2}{3}\n",
             kShadowCiccVariable, kShadowToolsVariable, platform::native_text(tools),
             platform::kPathSeparator);
}

/// The commands of a dry run. Variables are left out: the profiles differ in those.
Strings listed_steps(Strings argv, const fs::path& nvcc, const fs::path& folder) {
  argv.front() = platform::native_text(nvcc);
  const Messages output = dry_run_output(argv, folder);
  const std::string text = with_fixed_names(output.out + output.err);
  Strings steps;
  for (const std::string_view line : lines(text)) {
    if (line.starts_with("#$ ") && !line.substr(3, line.find(' ', 3) - 3).contains('='))
      steps.emplace_back(line);
  }
  return steps;
}

/// Makes the second name, and tries once that nvcc plans the same steps under it.
fs::path shadow_of(const Strings& argv, const fs::path& folder) {
  const fs::path nvcc = argv.front();
  // A script starts nvcc by its real path, beside the real profile.
  if (!kWindows && !is_plain_compiler(nvcc))
    throw Uncacheable(fmt("{} is a wrapper, and the host compile is not cached", nvcc.native()));
  const fs::path self = platform::own_executable();
  Hasher name;
  // On Windows a link is a hard one, which would keep an older file.
  for (const fs::path& file : {nvcc, nvcc.parent_path() / "nvcc.profile", self}) {
    const platform::FileStatus status = platform::status_of(file);
    name.field(fmt("{} {} {}", file.native(), status.size, status.modified));
  }
  const fs::path root = platform::home() / "launchers" / name.digest().substr(0, 16);
  fs::path shadow = root / "bin" / nvcc.filename();
  if (fs::exists(root / "passed")) return shadow;

  const auto lock = platform::FileLock::acquire(root.native() + ".lock");
  if (fs::exists(root / "passed")) return shadow;
  if (!fs::exists(root / "failed")) {
    fs::remove_all(root);
    replace_file(root / "bin" / "nvcc.profile", profile_for(nvcc, root / "tools"));
    fs::create_symlink(nvcc, shadow);
    // nvcc looks here to learn its target.
    if (const fs::path targets = nvcc.parent_path() / ".." / "targets"; fs::exists(targets))
      fs::create_directory_symlink(targets, root / "targets");
    fs::create_directory(root / "tools");
    for (const char* tool : kShadowedTools)
      fs::create_symlink(self, root / "tools" / platform::exe(tool));
    const Strings steps = listed_steps(argv, nvcc, folder);
    const bool same = !steps.empty() && steps == listed_steps(argv, shadow, folder);
    write_file(root / (same ? "passed" : "failed"), "");
    if (same) return shadow;
  }
  throw Uncacheable("this nvcc failed the self-test, as it plans other steps under cukiln");
}

Event sum_of(const std::vector<Event>& steps) {
  if (steps.empty()) return {.reason = "it has no device code"};
  Event sum{.verdict = Verdict::kDeviceReused, .reason = "its host code was compiled again"};
  for (const Event& step : steps) {
    if (step.verdict > sum.verdict) {
      sum.verdict = step.verdict;
      sum.reason = step.reason;
    }
    sum.remote |= step.remote;
    sum.saved_ms += step.saved_ms;
    sum.steps.append_range(step.steps);
  }
  sum.remote &= sum.verdict == Verdict::kDeviceReused;
  return sum;
}

}  // namespace

Shadowed compile_in_shadow(const Request& request) {
  platform::catch_interrupts();
  const TempDir folder;
  platform::Command command{
      .argv = request.argv, .env = platform::environment(), .own_group = false};
  work_in(*command.env, folder.path());
  (*command.env)[kShadowFolderVariable] = platform::native_text(folder.path());
  command.argv.front() = platform::native_text(shadow_of(request.argv, folder.path()));
  write_file(folder.path() / kShadowRequestFile,
             fmt("{}\n{}\n{}", request.argv.front(), request.source, request.output));

  command.on_out = console::print;
  command.on_err = console::log;
  const int status = platform::run(command).status;
  if (status != 0) return {.event = {.reason = "the compile failed"}, .status = status};
  return {.event = sum_of(read_events(folder.path() / kShadowEventsFile))};
}

}  // namespace cukiln::compile
