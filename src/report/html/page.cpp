#include "report/html/page.h"

#include <algorithm>
#include <cmath>

#include "report/gate.h"
#include "report/html/sections.h"

#ifdef __clang__
#pragma clang diagnostic ignored "-Wc23-extensions"  // #embed
#endif

namespace cukiln::report {
namespace {

constexpr char kStyle[] = {
#embed "page.css" suffix(, 0)
};
constexpr char kScript[] = {
#embed "page.js" suffix(, 0)
};

std::string figures(const Run& run) {
  std::map<runner::CaseStatus, std::size_t> cases;
  std::size_t compiles = 0;
  std::size_t hits = 0;
  double seconds = 0;
  std::set<std::string> gpus;
  for (const runner::JobResult& job : run.results) {
    for (const runner::CaseResult& result : job.cases) ++cases[result.status];
    compiles += job.compiles.size();
    hits += std::ranges::count(job.compiles, "hit", &runner::CompileRecord::outcome);
    seconds += job.seconds;
    for (const runner::Device& device : job.gpus.devices) {
      gpus.insert(fmt("{}, driver {}", device.name, job.gpus.driver));
    }
  }
  std::string text;
  const auto add = [&](std::string_view label, const std::string& value) {
    text += fmt("<div><dt>{}</dt><dd>{}</dd></div>", label, escaped(value));
  };
  using enum runner::CaseStatus;
  if (!cases.empty()) {
    add("Tests",
        fmt("{} passed, {} failed, {} skipped", cases[kPassed], cases[kFailed], cases[kSkipped]));
  }
  if (compiles > 0) add("Compiles", fmt("{} of {} cached", hits, compiles));
  add("Time in jobs", html::duration(seconds));
  for (const std::string& gpu : gpus) add("GPU", gpu);
  return "<dl>" + text + "</dl>";
}

}  // namespace

std::string html::duration(double seconds) {
  if (seconds >= 5400) return fmt("{:.1f} h", seconds / 3600);
  if (seconds >= 120) {
    return fmt("{:.0f} min {:.0f} s", std::floor(seconds / 60), std::floor(std::fmod(seconds, 60)));
  }
  if (seconds <= 0) return "0 s";
  std::size_t unit = 0;
  for (; seconds < 1 && unit < 3; ++unit) seconds *= 1000;
  return fmt("{:.{}f} {}s", seconds,
             seconds < 10    ? 2
             : seconds < 100 ? 1
                             : 0,
             std::array{"", "m", "µ", "n"}.at(unit));
}

std::string html::class_of(std::string_view words) { return escaped(replace_all(words, " ", "-")); }

std::string html::badge(std::string_view words) {
  return fmt(R"(<span class="badge {}">{}</span>)", class_of(words), escaped(words));
}

std::string html::meter(double share) {
  return fmt(R"(<span class="meter"><i style="width:{:.1f}%"></i></span>)",
             share > 0 ? 100 * std::min(share, 1.0) : 0);
}

std::string html::fold(std::string_view summary, std::string_view body, bool open) {
  return fmt("<details{}><summary>{}</summary>{}</details>\n", open ? " open" : "", summary, body);
}

std::string html::left_out(std::size_t count, std::size_t shown, std::string_view noun) {
  if (count <= shown) return "";
  return fmt(R"(<p class="dim">Not shown here: {}.</p>)",
             count_of(count - shown, fmt("more {}", noun)));
}

std::string to_html(const Run& run) {
  const Verdict verdict = evaluate_gate(
      run.results, {.advisory = list_advisory_jobs(run.plan), .skipped_count = run.skipped.size()});
  std::string word = verdict.word();
  if (run.stale && word == "Passed") word = "Stale";
  std::string links;
  std::string body;
  for (const auto& [title, section] : {std::pair{"Matrix", &html::matrix},
                                       {"Failures", &html::failures},
                                       {"Remarks", &html::remarks},
                                       {"Compiles", &html::timelines},
                                       {"Kernels", &html::kernels},
                                       {"Tests", &html::tests}}) {
    const std::string content = section(run);
    if (content.empty()) continue;
    links += fmt(R"(<a href="#{}">{}</a>)", lowercase(title), title);
    body += fmt("<section id=\"{}\"><h2>{}</h2>\n{}</section>\n", lowercase(title), title, content);
  }
  std::string notices;
  if (run.stale) {
    notices = R"(<p class="notice">These results are not of the sources and the config as they )"
              "are now, so <code>cukiln gate</code> does not accept them.</p>";
  }
  for (const std::string& notice : run.notices) {
    notices += fmt(R"(<p class="notice">{}</p>)", escaped(notice));
  }
  const std::string name = escaped(run.project.empty() ? "cukiln" : run.project);
  const std::string skipped =
      run.skipped.empty() ? "" : fmt("; {} skipped, since no input changed", run.skipped.size());
  return fmt(R"(<!DOCTYPE html>
<html lang="en" data-cukiln="report"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{0}: {1}</title>
<style>{2}</style></head>
<body><header><h1><span class="badge {3}">{1}</span> {0}</h1><nav>{4}</nav></header>
<p class="dim">{5}</p>{6}{7}
{8}<script>{9}</script></body></html>
)",
             name, word, kStyle, lowercase(word), links, verdict.summary + skipped, notices,
             figures(run), body, kScript);
}

}  // namespace cukiln::report
