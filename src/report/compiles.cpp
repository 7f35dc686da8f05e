#include "report/compiles.h"

#include <algorithm>

#include "compile/journal.h"
#include "project/source_copy.h"

namespace cukiln::report {

std::vector<runner::CompileRecord> compiles_of(const fs::path& project,
                                               const fs::path& snapshot_root,
                                               const runner::JobResult& job) {
  constexpr std::size_t kMostCompiles = 10'000;
  constexpr std::size_t kMostWithSteps = 25;
  const auto seconds = [](std::uint64_t milliseconds) {
    return static_cast<double>(milliseconds) / 1000;
  };
  std::vector<compile::Event> events =
      compile::read_events(project::Workspace{project}.state() / job.id / "tally");
  // A job that ended before it came to compile has left the last one's file.
  std::erase_if(events, [&](const compile::Event& event) {
    return seconds(compile::milliseconds_since(event.span.start)) > job.seconds + 0.05;
  });
  std::ranges::stable_sort(events, std::greater(),
                           [](const compile::Event& event) { return event.span.length; });
  events.resize(std::min(events.size(), kMostCompiles));
  std::uint64_t first = UINT64_MAX;
  for (const compile::Event& event : events) first = std::min(first, event.span.start);
  const auto start_of = [&](const compile::Span& span) {
    return seconds(std::max(span.start, first) - first);
  };

  std::vector<runner::CompileRecord> records;
  for (const compile::Event& event : events) {
    const fs::path source = project::to_checkout_path(event.source, {project}, snapshot_root);
    runner::CompileRecord& record = records.emplace_back(
        is_within(source, project) ? source.lexically_relative(project).generic_string()
                                   : source.string(),
        std::string(name_of(event.verdict)), replace_all(event.reason, project.string() + "/", ""),
        start_of(event.span), seconds(event.span.length));
    if (records.size() > kMostWithSteps) continue;
    for (const compile::Span& step : event.steps) {
      record.steps.push_back({step.name, start_of(step), seconds(step.length)});
    }
  }
  return records;
}

}  // namespace cukiln::report
