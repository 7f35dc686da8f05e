#include "build/git_status.h"

#include "platform/process.h"
#include "toolkit/pin.h"

namespace cukiln::build {

void ignore_untracked_lock(const fs::path& project, const fs::path& excludes_file,
                           platform::Environment& environment) {
  const std::string lock_name(toolkit::kLockName);
  const auto git = platform::find_program("git");
  if (!git || !fs::exists(project / lock_name)) return;
  const auto run_git = [&](Strings argv) {
    argv.insert(argv.begin(), *git);
    return std::string(trim(platform::run({.argv = argv, .env = environment, .dir = project}).out));
  };
  if (run_git({"ls-files", "--others", "--exclude-standard", lock_name}).empty()) return;

  // git reads one such file, so this one includes the user's.
  fs::path user_file = run_git({"config", "--path", "core.excludesFile"});
  if (user_file.empty()) {
    const fs::path base = platform::variable("XDG_CONFIG_HOME");
    user_file =
        (base.empty() ? fs::path(platform::variable("HOME")) / ".config" : base) / "git/ignore";
  }
  update_file(excludes_file, fmt("{}\n{}\n", read_if_present(user_file).value_or(""), lock_name));
  const int index = parse_number<int>(environment["GIT_CONFIG_COUNT"]).value_or(0);
  environment["GIT_CONFIG_COUNT"] = std::to_string(index + 1);
  environment[fmt("GIT_CONFIG_KEY_{}", index)] = "core.excludesFile";
  environment[fmt("GIT_CONFIG_VALUE_{}", index)] = excludes_file;
}

}  // namespace cukiln::build
