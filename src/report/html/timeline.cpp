// Where each build's time went, and why its compiles missed the cache.
#include <algorithm>
#include <ranges>

#include "report/html/sections.h"

namespace cukiln::report::html {
namespace {

using runner::CompileRecord;
using runner::JobResult;

constexpr std::size_t kMostBuilds = 40;
constexpr std::size_t kSlowestFiles = 12;

struct Span {
  double start;
  double seconds;
  std::string look;  ///< A class of the style sheet.
  std::string title;
};

/// Spans on one axis of time. Those that overlap go into lanes of their own.
std::string track(std::vector<Span> spans, double length) {
  std::ranges::stable_sort(spans, {}, &Span::start);
  std::vector<double> ends;
  std::string bars;
  for (const Span& span : spans) {
    // Times are rounded, so a step may seem to start just before the last one ends.
    auto lane = std::ranges::find_if(ends, [&](double end) { return end <= span.start + 0.002; });
    if (lane == ends.end()) lane = ends.insert(lane, 0);
    *lane = span.start + span.seconds;
    bars += fmt(R"(<i class="{}" style="left:{:.2f}%;width:{:.2f}%;--lane:{}" title="{}"></i>)",
                span.look, 100 * span.start / length, 100 * span.seconds / length,
                lane - ends.begin(), escaped(span.title + ", " + duration(span.seconds)));
  }
  return fmt(R"(<div class="track" style="--lanes:{}">{}</div>)", ends.size(), bars);
}

/// One colour for a tool, whatever architecture follows its name.
class Colours {
 public:
  std::string of(const std::string& step) {
    const std::string tool = step.substr(0, step.find(" sm_")).substr(0, step.find(" compute_"));
    return looks_.try_emplace(tool, fmt("step{}", looks_.size() % 8)).first->second;
  }

  [[nodiscard]] std::string legend() const {
    std::string text;
    const auto add = [&](const std::string& name, const std::string& look) {
      text += fmt(R"(<span><i class="{}"></i>{}</span>)", look, escaped(name));
    };
    for (const char* name : {"hit", "device reused", "miss", "uncached"}) add(name, class_of(name));
    text += "<br>";
    for (const auto& [name, look] : looks_) add(name, look);
    return R"(<p class="legend">)" + text + "</p>";
  }

 private:
  std::map<std::string, std::string> looks_;
};

Span whole(const CompileRecord& compile) {
  return {compile.start, compile.seconds, class_of(compile.outcome),
          compile.source + ": " + compile.outcome};
}

std::string outcome(const CompileRecord& compile) {
  return fmt(R"(<td class="number">{}<td>{} {})", duration(compile.seconds), badge(compile.outcome),
             escaped(compile.reason));
}

std::string timeline(const JobResult& job, Colours& colours, bool open) {
  std::vector<CompileRecord> compiles = job.compiles;
  std::ranges::stable_sort(compiles, std::greater(), &CompileRecord::seconds);
  double length = 0.001;
  std::vector<Span> all;
  std::map<std::string, std::size_t> counts;
  for (const CompileRecord& compile : compiles) {
    length = std::max(length, compile.start + compile.seconds);
    all.push_back(whole(compile));
    ++counts[compile.outcome];
  }
  std::string text = fmt(
      R"(<table class="list timeline" id="compiles-{}"><thead><tr><th>Slowest files)"
      R"(<th><div class="axis"><span>0</span><span>{}</span><span>{}</span></div>)"
      R"(<th class="number">Time<th>Cache<tbody><tr><td class="dim">all compiles<td>{}<td><td>)",
      escaped(job.id), duration(length / 2), duration(length), track(all, length));
  for (const CompileRecord& compile : compiles | std::views::take(kSlowestFiles)) {
    std::vector<Span> spans;
    spans.reserve(compile.steps.size());
    for (const runner::CompileStep& step : compile.steps) {
      spans.push_back({step.start, step.seconds, colours.of(step.name), step.name});
    }
    if (spans.empty()) spans.push_back(whole(compile));
    text += fmt("\n<tr><td><code>{}</code><td>{}{}", escaped(compile.source), track(spans, length),
                outcome(compile));
  }
  text += "</table>";
  std::string others;
  std::size_t missed = 0;
  for (const CompileRecord& compile : compiles | std::views::drop(kSlowestFiles)) {
    if (compile.outcome == "hit") continue;
    ++missed;
    others += fmt("<tr><td><code>{}</code>{}\n", escaped(compile.source), outcome(compile));
  }
  if (missed > 0) {
    text += fold(count_of(missed, "more compile") + " that the cache did not hold",
                 R"(<table class="list">)" + others + "</table>");
  }
  Strings parts;
  for (const auto& [name, count] : counts) parts.push_back(fmt("{} × {}", count, name));
  return fold(
      fmt(R"(<b>{}</b> <span class="dim">{} in {}: {}</span>)", escaped(job.id),
          count_of(compiles.size(), "compile"), duration(length), escaped(join(parts, ", "))),
      text, open);
}

}  // namespace

std::string timelines(const Run& run) {
  std::vector<const JobResult*> builds;
  for (const JobResult& job : run.results) {
    if (!job.compiles.empty()) builds.push_back(&job);
  }
  if (builds.empty()) return "";
  std::ranges::stable_sort(builds, std::greater(), &JobResult::seconds);
  Colours colours;
  std::string text;
  for (const JobResult* job : builds | std::views::take(kMostBuilds)) {
    text += timeline(*job, colours, job == builds.front());
  }
  return colours.legend() + text + left_out(builds.size(), kMostBuilds, "build");
}

}  // namespace cukiln::report::html
