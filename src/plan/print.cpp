// A plan as JSON and as a table.
#include <algorithm>
#include <ranges>
#include <set>

#include "base/columns.h"
#include "base/json.h"
#include "plan/plan.h"

namespace cukiln::plan {

std::string to_json(const Plan& plan) {
  Json jobs = Json::array();
  for (const Job& job : plan.jobs) {
    jobs.push_back({{"id", job.id},
                    {"kind", kind_name(job.kind)},
                    {"name", job.name},
                    {"platform", job.platform},
                    {"cuda", job.cuda},
                    {"archs", job.archs},
                    {"python", job.python},
                    {"axes", job.axes},
                    {"mode", job.mode},
                    {"runner", job.runner},
                    {"gpu", job.gpu},
                    {"advisory", job.advisory},
                    {"needs", job.needs},
                    {"run", job.run},
                    {"reason", job.reason}});
  }
  return dump_json({{"jobs", jobs}});
}

std::string to_table(const Plan& plan) {
  std::set<std::string> tested;
  for (const Job& job : plan.jobs | std::views::reverse) {
    if (job.run && (job.kind == Kind::kTest || tested.contains(job.id))) {
      tested.insert_range(job.needs);
    }
  }
  std::vector<Strings> rows = {{"JOB", "PLATFORM", "CUDA", "ARCHS", "RUNS"}};
  for (const Job& job : plan.jobs) {
    std::string runs = job.run ? "yes" : "no: " + job.reason;
    if (job.run && job.gpu) runs += ", on a GPU";
    if (job.run && job.kind == Kind::kBuild && !tested.contains(job.id)) runs += ", with no test";
    if (job.run && job.advisory) runs += ", advisory";
    if (job.run && !job.reason.empty()) runs += ": " + job.reason;
    const std::string cuda = !job.cuda.empty() ? job.cuda : job.needs_toolkit ? "installed" : "-";
    rows.push_back(
        {job.id, job.platform, cuda, job.archs.empty() ? "-" : join(job.archs, ","), runs});
  }
  return columns(rows) + fmt("\n{} of {} will run\n",
                             std::ranges::count(plan.jobs, true, &Job::run),
                             count_of(plan.jobs.size(), "job"));
}

}  // namespace cukiln::plan
