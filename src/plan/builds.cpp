// Build and merge jobs.
#include <algorithm>
#include <ranges>
#include <set>

#include "cuda/releases.h"
#include "plan/jobs.h"

namespace cukiln::plan {
namespace {

void check_archs(const Job& job, const config::Values& archs) {
  const auto version = cuda::Version::parse(job.cuda);
  if (!version || !job.run) return;
  for (const config::Value& value : archs) {
    const auto target = cuda::Target::parse(value.text);
    const std::string cause = target ? cuda::why_cannot_build(*version, target->arch) : "";
    if (cause.empty()) continue;
    config::reject(value.place, fmt("CUDA {} cannot compile for {}", job.cuda, target->arch.name()),
                   fmt("remove \"{}\", or give that version its own: "
                       "include = [{{ cuda = \"{}\", archs = […] }}]",
                       value.text, job.cuda),
                   cause);
  }
}

/// Whether two builds have the same value on each axis that both have.
bool agree(const Job& job, const Job& other, bool any_platform) {
  return (any_platform || job.platform == other.platform) &&
         (!job.needs_toolkit || !other.needs_toolkit || job.cuda == other.cuda) &&
         (job.python.empty() || other.python.empty() || job.python == other.python) &&
         std::ranges::all_of(job.axes, [&](const auto& entry) {
           const auto theirs = other.axes.find(entry.first);
           return theirs == other.axes.end() || theirs->second == entry.second;
         });
}

void add_needs(const Draft& draft, Job& job, const config::Value& need) {
  const std::vector<std::size_t>& candidates = draft.builds.at(need.text);
  // What is built once and with no toolkit, such as a pure wheel, serves every platform.
  const bool any_platform = candidates.size() == 1 && !draft.jobs[candidates[0]].needs_toolkit;
  bool found = false;
  for (const std::size_t place : candidates) {
    const Job& other = draft.jobs[place];
    if (!agree(job, other, any_platform)) continue;
    found = true;
    job.needs.push_back(other.id);
    if (job.run && !other.run) std::tie(job.run, job.reason) = std::pair(false, other.reason);
  }
  if (found || !job.run) return;
  config::reject(need.place, fmt("`{}` needs `{}`, which is not built for it", job.name, need.text),
                 "give both builds the same `cuda`, `platform` and other axes",
                 fmt("no cell of `{}` is for {}{}{}", need.text, job.platform,
                     job.cuda.empty() ? "" : " and CUDA " + job.cuda,
                     job.python.empty() ? "" : " and Python " + job.python));
}

/// One merge for each platform, Python and so on: of the newest build of each major, newest first.
void add_merges(Draft& draft, const config::Build& build) {
  std::map<config::Variables, std::map<int, Job, std::greater<>>> groups;
  for (const Job& job : draft.builds_of(build.name)) {
    const auto version = cuda::Version::parse(job.cuda);
    if (!job.run || !version) continue;
    config::Variables axes = selectable(job);
    axes.erase("cuda");
    Job& newest = groups[axes].try_emplace(version->major(), job).first->second;
    if (*version > *cuda::Version::parse(newest.cuda)) newest = job;
  }
  for (const auto& majors : groups | std::views::values) {
    if (majors.size() < 2) continue;
    const Job& first = majors.begin()->second;
    Job merge{.kind = Kind::kMerge,
              .name = build.name,
              .platform = first.platform,
              .python = first.python,
              .axes = first.axes};
    for (const Job& input : majors | std::views::values) {
      merge.needs.push_back(input.id);
      merge.advisory = merge.advisory || input.advisory;
    }
    const std::string id = draft.add(merge, build);
    for (const std::string& input : merge.needs) draft.merged_into[input] = id;
  }
}

void add_build(Draft& draft, const config::Build& build) {
  config::Matrix own = build.matrix;
  if (build.kind == "cmake" || build.kind == "cargo") own.axes.try_emplace("python");
  const config::Matrix matrix = inherit(own, draft.config.matrix);
  for (const Cell& cell : expand(matrix.axes, *matrix.include, matrix.archs)) {
    Job job = draft.job_for(Kind::kBuild, build.name, cell);
    job.needs_toolkit = cell.at("cuda") != config::kNoCuda;
    if (job.needs_toolkit) job.archs = config::texts_of(cell.archs);
    if (selects(*matrix.exclude, selectable(job))) continue;
    job.advisory = selects(*matrix.advisory, selectable(job));
    check_availability(job);
    check_archs(job, cell.archs);
    std::set<std::string_view> needed;
    for (const config::Value& need : build.needs) {
      if (needed.insert(need.text).second) add_needs(draft, job, need);
    }
    draft.add(std::move(job), build);
  }
  if (!draft.builds.contains(build.name)) {
    config::reject(build.place, fmt("`exclude` leaves nothing of [build.{}]", build.name),
                   "narrow `exclude`, or remove the build");
  }
  if (build.merge) add_merges(draft, build);
}

}  // namespace

void add_builds(Draft& draft) {
  constexpr std::size_t kLongestChain = 256;
  Strings path;
  const auto visit = [&](this const auto& self, const config::Build& build) -> void {
    if (draft.builds.contains(build.name)) return;
    path.push_back(build.name);
    for (const config::Value& need : build.needs) {
      if (const auto start = std::ranges::find(path, need.text); start != path.end()) {
        config::reject(need.place, "builds need each other in a cycle", "remove one of the `needs`",
                       fmt("{} needs {}", join(Strings(start, path.end()), " needs "), need.text));
      }
      if (path.size() == kLongestChain) {
        config::reject(need.place, fmt("more than {} builds wait for one another", kLongestChain),
                       "put each build before those that need it");
      }
      self(draft.config.build(need.text));
    }
    path.pop_back();
    add_build(draft, build);
  };
  for (const config::Build& build : draft.config.builds) visit(build);
}

}  // namespace cukiln::plan
