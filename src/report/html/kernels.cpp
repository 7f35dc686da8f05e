// Which kernels the tests launched, and how long those took.
#include <algorithm>
#include <ranges>

#include "report/html/sections.h"

namespace cukiln::report::html {
namespace {

using runner::JobResult;
using runner::KernelRecord;

constexpr std::size_t kMostJobs = 100;
constexpr std::size_t kMostKernels = 500;

double seconds_of(const KernelRecord& record) {
  const auto found = record.metrics.find("duration");
  return found == record.metrics.end() ? 0 : found->second / 1e9;
}

/// A kernel over all the tests of a job. Results keep only each test's median launch.
struct Kernel {
  const KernelRecord* middle = nullptr;
  std::uint64_t launches = 0;
  double total = 0;
};

std::vector<Kernel> kernels_of(const JobResult& job) {
  std::map<std::string_view, std::vector<const KernelRecord*>> by_name;
  for (const KernelRecord& record : job.kernels) by_name[record.name].push_back(&record);
  for (const runner::CaseResult& result : job.cases) {
    for (const KernelRecord& record : result.kernels) by_name[record.name].push_back(&record);
  }
  std::vector<Kernel> kernels;
  for (auto& records : by_name | std::views::values) {
    Kernel& kernel = kernels.emplace_back();
    for (const KernelRecord* record : records) {
      kernel.launches += record->launches;
      kernel.total += static_cast<double>(record->launches) * seconds_of(*record);
    }
    std::ranges::sort(records, {}, [](const KernelRecord* record) { return seconds_of(*record); });
    std::uint64_t seen = 0;
    for (const KernelRecord* record : records) {
      kernel.middle = record;
      seen += record->launches;
      if (2 * seen >= kernel.launches) break;
    }
  }
  std::ranges::stable_sort(kernels, std::greater(), &Kernel::total);
  return kernels;
}

std::string times(const std::vector<Kernel>& kernels) {
  if (kernels.empty()) return "";
  std::string text = R"(<div class="scroll"><table class="list"><thead><tr><th>Kernel)"
                     R"(<th class="number">Launches<th class="number">Median)"
                     R"(<th class="number">Total, about<th><tbody>)";
  for (const Kernel& kernel : kernels | std::views::take(kMostKernels)) {
    text += fmt("<tr><td><code>{}</code>", escaped(kernel.middle->name));
    for (const auto& [name, value] : kernel.middle->metrics) {
      if (name != "duration") text += fmt(R"(<div class="dim">{}: {}</div>)", escaped(name), value);
    }
    text += fmt(R"(<td class="number">{}<td class="number">{}<td class="number">{}<td>{})",
                kernel.launches, duration(seconds_of(*kernel.middle)), duration(kernel.total),
                meter(kernel.total / kernels.front().total));
  }
  return text + "</table></div>" + left_out(kernels.size(), kMostKernels, "kernel");
}

std::string never_launched(const Strings& names) {
  if (names.empty()) return "";
  std::string list;
  for (const std::string& name : names | std::views::take(kMostKernels)) {
    list += fmt("<li><code>{}</code>", escaped(name));
  }
  return fold(
      count_of(names.size(), "kernel") + " that no test launched",
      R"(<ul class="scroll">)" + list + "</ul>" + left_out(names.size(), kMostKernels, "kernel"),
      names.size() <= 10);
}

}  // namespace

std::string kernels(const Run& run) {
  std::string text;
  std::size_t count = 0;
  for (const JobResult& job : run.results) {
    const std::vector<Kernel> timed = kernels_of(job);
    if ((timed.empty() && job.kernel_count == 0) || count++ >= kMostJobs) continue;
    const std::size_t all = job.kernel_count;
    const std::size_t launched = all - std::min(job.unlaunched_kernels.size(), all);
    const std::string coverage =
        all == 0 ? count_of(timed.size(), "kernel") + " timed"
                 : fmt("{} {} of {} launched",
                       meter(static_cast<double>(launched) / static_cast<double>(all)), launched,
                       count_of(all, "kernel"));
    text += fold(fmt(R"(<b>{}</b> <span class="dim">{}</span>)", escaped(job.id), coverage),
                 times(timed) + never_launched(job.unlaunched_kernels), count == 1);
  }
  return text + left_out(count, kMostJobs, "job");
}

}  // namespace cukiln::report::html
