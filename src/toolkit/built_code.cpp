// A project may set its own architectures, so what the plan judged is judged again as it was built.
#include <map>

#include "cuda/compat.h"
#include "toolkit/toolkit.h"

namespace cukiln::toolkit {

void check_built_code(const config::Config& config, const plan::Plan& plan, const plan::Job& build,
                      const std::function<Paths(const plan::Job& test)>& files_for) {
  std::map<fs::path, std::map<std::string, cuda::Machine>> users;
  for (const plan::Job& test : plan.jobs) {
    if (!test.run || !test.gpu || test.runner.empty() || test.build.empty()) continue;
    // Of a merged wheel, a test loads only the part for its own CUDA version.
    const plan::Job& tested = plan.job(test.build);
    const bool merged = tested.kind == plan::Kind::kMerge;
    if (merged ? !std::ranges::contains(tested.needs, build.id) || test.cuda != build.cuda
               : tested.id != build.id) {
      continue;
    }
    // An advisory test must not fail the build that required ones wait for.
    if (test.advisory && !build.advisory) continue;
    const config::Runner& runner = config.runner(test.runner);
    if (!runner.gpu) continue;
    for (const fs::path& file : files_for(test))
      users[file][runner.name] = {*runner.gpu, runner.driver};
  }
  for (const auto& [file, machines] : users) {
    std::vector<cuda::Fatbin> fatbins;
    try {
      fatbins = cuda::read_fatbins(file);
    } catch (const Error&) {
      continue;  // A folder, or data that only looks like an archive. The tests will tell.
    }
    for (const auto& [runner, machine] : machines) {
      const cuda::Verdict verdict = cuda::judge(fatbins, machine);
      if (verdict.runs()) continue;
      throw Error({.message = fmt("runner `{}` cannot run {}", runner, file.filename().string()),
                   .cause = verdict.reason,
                   .hint = verdict.cure + "; check too that the project does not set its own "
                                          "architectures"});
    }
  }
}

}  // namespace cukiln::toolkit
