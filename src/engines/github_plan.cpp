#include "engines/github_plan.h"

#include <algorithm>

#include "base/http.h"
#include "engines/github.h"
#include "platform/console.h"
#include "project/sources.h"

namespace cukiln::changes {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Narrowing, base, skipped, stored)
}  // namespace cukiln::changes

namespace cukiln::engines {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Leg, jobs, matrix, bundle)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GithubPlan, fingerprint, checkout, set, marker, stopped,
                                   narrowing, reasons, advisory, builds, tests)

namespace {

using plan::Kind;
using platform::variable;

constexpr std::size_t kLargestMatrix = 256;

struct Event {
  std::string set;
  std::string title;
  std::string base;  ///< Empty runs everything.
};

std::string text_at(const Json& document, const char* pointer) {
  const Json::json_pointer place(pointer);
  return document.contains(place) && document.at(place).is_string() ? document.at(place) : Json("");
}

/// A bot copies vetted pull requests to branches, whose pushes carry neither title nor base.
Json fetch_pull_request(const std::string& number) {
  http::Request request{.url = fmt("{}/repos/{}/pulls/{}", variable("GITHUB_API_URL"),
                                   variable("GITHUB_REPOSITORY"), http::encode(number))};
  if (const std::string token = variable("GITHUB_TOKEN"); !token.empty()) {
    request.headers["Authorization"] = "Bearer " + token;
  }
  const http::Response response = http::send(request);
  if (!response.ok()) throw Error(fmt("GitHub answered {}", response.status));
  return parse_json(response.body, "GitHub's answer");
}

Event read_event(const config::Github& github) {
  const Json event = read_json(variable("GITHUB_EVENT_PATH"));
  const std::string name = variable("GITHUB_EVENT_NAME");
  if (name == "schedule") return {github.nightly};
  if (name == "workflow_dispatch") return {std::string(trim(text_at(event, "/inputs/set")))};
  if (name == "pull_request") {
    return {github.set, text_at(event, "/pull_request/title"),
            text_at(event, "/pull_request/base/sha")};
  }
  // No marker holds in a merge queue, whose commit is what lands.
  if (name == "merge_group") return {github.set, "", text_at(event, "/merge_group/base_sha")};
  constexpr std::string_view kCopy = "refs/heads/pull-request/";
  if (const std::string ref = variable("GITHUB_REF"); ref.starts_with(kCopy)) {
    try {
      const Json request = fetch_pull_request(ref.substr(kCopy.size()));
      return {github.set, text_at(request, "/title"), "origin/" + text_at(request, "/base/ref")};
    } catch (const Error& error) {
      console::status("Warning",
                      fmt("everything runs, as the pull request is unknown: {}", error.what()),
                      console::Tone::kWarning);
      return {github.set};
    }
  }
  // Only the subject: the body of a squashed commit quotes the markers of others.
  const std::string message = text_at(event, "/head_commit/message");
  return {github.set, message.substr(0, message.find('\n')), text_at(event, "/before")};
}

Json matrix_entry(const config::Config& config, const std::string& id, const plan::Job& job) {
  // The workflow fills the labels in with format(), so that a re-run gets its own attempt's.
  std::string labels = Json(github_labels(config, job)).dump();
  labels = fill_label(labels, [](int index, const char*) { return fmt("\1{}\2", index); });
  labels = replace_all(replace_all(labels, "{", "{{"), "}", "}}");
  labels = replace_all(replace_all(labels, "\1", "{"), "\2", "}");
  return {{"id", id},         {"name", job.name},     {"platform", job.platform},
          {"cuda", job.cuda}, {"python", job.python}, {"runs_on", labels}};
}

void add_legs(const config::Config& config, const Jobs& jobs, GithubPlan& handed) {
  std::map<std::string, std::string> built_by;
  const auto add_build = [&](const std::string& id, const plan::Job& job, const plan::Job& where) {
    handed.builds[id].jobs.push_back(job.id);
    handed.builds[id].matrix = matrix_entry(config, id, where);
    built_by[job.id] = id;
  };
  for (const Jobs& batch : batches_of(jobs)) {
    for (const plan::Job& job : batch) add_build(batch.back().id, job, batch.back());
  }
  // Tests of one bundle on one kind of machine share a job, which spares starting that again.
  std::map<std::tuple<std::string, std::string, bool>, std::string> shared;
  for (const plan::Job& job : jobs) {
    if (job.advisory) handed.advisory.insert(job.id);
    if (job.kind != Kind::kTest) continue;
    if (job.build.empty()) {
      const std::string platform = config.test(job.name).offline ? job.platform : "linux-64";
      add_build("files-" + platform, job, {.platform = platform});
    }
    const std::string& id =
        shared.try_emplace({bundle_of(job), job.runner, job.gpu}, job.id).first->second;
    Leg& leg = handed.tests[id];
    leg.jobs.push_back(job.id);
    if (id != job.id) continue;
    leg.bundle = bundle_of(job);
    leg.matrix = matrix_entry(config, id, job);
    leg.matrix["build"] = built_by.at(leg.bundle);
    leg.matrix["runner"] = job.runner;
    leg.matrix["container"] = "";
    if (job.runner.empty() || !config.runner(job.runner).container) continue;
    const config::Container& container = *config.runner(job.runner).container;
    Strings words = container.options;
    for (std::string& word : words) {
      if (word.find_first_of(" \"") != std::string::npos) word = Json(word).dump();
    }
    leg.matrix["container"] = {{"image", container.image}, {"options", join(words, " ")}};
  }
  const std::size_t most = std::max(handed.builds.size(), handed.tests.size());
  if (most > kLargestMatrix) {
    config::reject("", fmt("{} jobs are more than the {} of a GitHub matrix", most, kLargestMatrix),
                   "run a part of the matrix, with `set` in [github]");
  }
}

}  // namespace

std::string fill_label(std::string label,
                       const std::function<std::string(int, const char*)>& fill) {
  for (const auto& [index, name] :
       std::array{"run_id", "run_number", "run_attempt"} | std::views::enumerate) {
    for (const char* space : {" ", ""}) {
      label =
          replace_all(label, fmt("${{{{{1}github.{0}{1}}}}}", name, space), fmt("{{{}}}", name));
    }
    label = replace_all(label, fmt("{{{}}}", name), fill(static_cast<int>(index), name));
  }
  return label;
}

Strings github_labels(const config::Config& config, const plan::Job& job) {
  static const config::Variables kHosted = {{"linux-64", "ubuntu-latest"},
                                            {"linux-aarch64", "ubuntu-24.04-arm"},
                                            {"win-64", "windows-2022"},
                                            {"win-arm64", "windows-11-arm"}};
  Strings labels = job.runner.empty() ? Strings() : config.runner(job.runner).github;
  if (labels.empty())
    labels = (job.gpu ? config.github.test : config.github.build).runs_on.on(job.platform);
  for (const config::Runner& runner : config.runners) {
    if (labels.empty() && job.gpu && job.runner.empty() && runner.platform == job.platform) {
      labels = runner.github;
    }
  }
  if (labels.empty())
    labels = job.gpu ? Strings{"self-hosted", "gpu"} : Strings{kHosted.at(job.platform)};
  for (const std::string& label : labels) {
    if (!fill_label(label, [](int, const char*) { return ""; }).contains("${{")) continue;
    config::reject(job.runner.empty() ? config.github.place : config.runner(job.runner).place,
                   fmt("the label `{}` holds an expression", label),
                   "a label may hold {run_id}, {run_number} and {run_attempt}");
  }
  return labels;
}

plan::Plan GithubPlan::whole(const config::Config& config) const {
  return plan::make_plan(config, {.set = set, .host_platform = "linux-64"});
}

plan::Plan GithubPlan::narrowed(const config::Config& config) const {
  plan::Plan plan = whole(config);
  for (plan::Job& job : plan.jobs) {
    job.run = job.run && !narrowing.skipped.contains(job.id);
    if (reasons.contains(job.id)) job.reason = reasons.at(job.id);
  }
  return plan;
}

GithubPlan plan_for_github(const config::Config& config) {
  const Event event = read_event(config.github);
  GithubPlan handed{.fingerprint = project::Sources(config).fingerprint(),
                    .checkout = variable("GITHUB_WORKSPACE"),
                    .set = event.set};
  const auto in_title = [&](const std::string& marker) {
    return lowercase(event.title).contains(lowercase(marker));
  };
  for (const auto& [marker, set] : config.github.only) {
    if (in_title(marker)) std::tie(handed.marker, handed.set) = std::pair(marker, set);
  }
  for (const std::string& marker : config.github.skip) {
    if (in_title(marker)) std::tie(handed.marker, handed.stopped) = std::pair(marker, true);
  }
  if (handed.set == "all" && !config.sets.contains("all")) handed.set.clear();
  if (handed.stopped) return handed;

  plan::Plan plan = handed.whole(config);
  try {
    if (config.github.since && !event.base.empty()) {
      handed.narrowing = changes::narrow(config, plan, event.base);
    }
  } catch (const Error& error) {  // As after a forced push, or for a new branch.
    console::status("Warning", fmt("everything runs: {}", error.what()), console::Tone::kWarning);
    plan = handed.whole(config);
  }
  console::log(plan::to_table(plan));
  Jobs jobs;
  for (const plan::Job& job : plan.jobs) {
    handed.reasons[job.id] = job.reason;
    if (job.run || handed.narrowing.stored.contains(job.id)) jobs.push_back(job);
  }
  add_legs(config, jobs, handed);
  return handed;
}

void save_plan(const fs::path& file, const GithubPlan& plan) {
  replace_file(file, dump_json(plan));
}

GithubPlan load_plan(const fs::path& file) { return read_json(file); }

}  // namespace cukiln::engines
