#include "engines/batches.h"

#include <map>

namespace cukiln::engines {

void require_linux(std::string_view engine) {
  if (!kWindows) return;
  throw Error({.message = fmt("the {} engine does not run on Windows", engine),
               .hint = "run it from Linux or WSL; for Windows machines, copy the bundle there and "
                       "run `cukiln test`, or use GitHub Actions",
               .exit = Exit::kUsage});
}

std::vector<Jobs> batches_of(std::span<const plan::Job> jobs) {
  using Node = std::pair<std::string, std::string>;  // A platform and an id.
  std::map<Node, Node> joined;
  const auto leader_of = [&](Node node) {
    while (joined.contains(node)) node = joined.at(node);
    return node;
  };
  for (const plan::Job& job : jobs) {
    if (job.kind == plan::Kind::kTest) continue;
    const Node own = leader_of({job.platform, job.id});
    for (const std::string& need : job.needs) {
      if (const Node other = leader_of({job.platform, need}); other != own) joined[other] = own;
    }
  }
  std::vector<Jobs> batches;
  std::map<Node, std::size_t> places;
  for (const plan::Job& job : jobs) {
    if (job.kind == plan::Kind::kTest) continue;
    const auto [place, is_new] =
        places.try_emplace(leader_of({job.platform, job.id}), batches.size());
    if (is_new) batches.emplace_back();
    batches[place->second].push_back(job);
  }
  return batches;
}

runner::JobResult result_for(const plan::Job& job, const Digest& fingerprint, runner::Status status,
                             std::string reason) {
  return {.id = job.id,
          .kind = std::string(plan::kind_name(job.kind)),
          .fingerprint = fingerprint,
          .status = status,
          .reason = std::move(reason),
          .mode = job.mode};
}

runner::JobResult result_after(const plan::Job& job, const runner::JobResult& need) {
  // A test with no build needs only the packing of its own files.
  if (need.id == job.id) {
    runner::JobResult own = need;
    own.kind = plan::kind_name(job.kind);
    return own;
  }
  return result_for(job, need.fingerprint, runner::Status::kNotRun,
                    fmt("it needs {}, which {}", need.id,
                        need.status == runner::Status::kFailed ? "failed" : "did not run"));
}

}  // namespace cukiln::engines
