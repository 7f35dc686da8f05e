// A sandbox whose project is a git repository.
#pragma once
#include "pipeline/project.h"

namespace cukiln::testing {

class GitProject : public Sandbox {
 public:
  GitProject() {
    offer_cmake(*this);
    env["GIT_CONFIG_GLOBAL"] = home() / "gitconfig";
    write_file(home() / "gitconfig", "[user]\nname = test\nemail = test@example.invalid\n");
    run_shell("git init -q -b main");
  }

  /// Throws unless `script` succeeds, and returns its output.
  std::string run_shell(const std::string& script) const {
    return platform::output_of({.argv = {"sh", "-ec", script}, .env = env, .dir = dir()});
  }
  void commit_all() const { run_shell("git add -A; git commit -qm commit --allow-empty"); }
};

}  // namespace cukiln::testing
