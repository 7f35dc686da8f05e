// Fills in the text of the workflow from the config.
#include <algorithm>
#include <set>

#include "base/json.h"
#include "engines/github.h"
#include "engines/github_templates.h"
#include "platform/console.h"

namespace cukiln::engines {
namespace {

/// Fills in the template alone: values that come from the user are never searched for marks.
std::string expand(std::string_view text, const config::Variables& values) {
  constexpr std::string_view kOpen = "«";
  constexpr std::string_view kClose = "»";
  Strings out;
  for (std::string_view line : lines(text)) {
    const bool only_mark = line.starts_with(kOpen) && line.ends_with(kClose);
    std::string filled;
    for (std::size_t at = 0; (at = line.find(kOpen)) != std::string_view::npos;) {
      const std::size_t end = line.find(kClose);
      const std::string name(line.substr(at + kOpen.size(), end - at - kOpen.size()));
      filled.append(line.substr(0, at)).append(values.contains(name) ? values.at(name) : "");
      line.remove_prefix(end + kClose.size());
    }
    if (!only_mark || !filled.empty()) out.push_back(filled.append(line));
  }
  return join(out, "\n");
}

std::string yaml_text(const std::string& text) { return Json(text).dump(); }

std::string yaml_list(const Strings& texts) {
  return "[" + join(texts | std::views::transform(yaml_text) | std::ranges::to<Strings>(), ", ") +
         "]";
}

std::string steps_text(const std::vector<config::Step>& steps) {
  Strings out;
  for (const config::Step& step : steps) {
    const std::size_t first = out.size();
    for (const auto& [key, text] : step.fields) {
      const bool block =
          key == "run" && trim(text).contains('\n') && static_cast<unsigned char>(text[0]) > ' ';
      out.push_back(fmt("        {}: {}", key, block ? "|" : yaml_text(text)));
      for (const std::string_view line : lines(block ? std::string_view(text) : "")) {
        out.push_back(line.empty() ? "" : fmt("          {}", line));
      }
    }
    for (const auto& [key, values] : {std::pair("with", &step.with), std::pair("env", &step.env)}) {
      if (!values->empty()) out.push_back(fmt("        {}:", key));
      for (const auto& [name, text] : *values) {
        out.push_back(fmt("          {}: {}", yaml_text(name), yaml_text(text)));
      }
    }
    out.at(first)[6] = '-';
  }
  return join(out, "\n");
}

void add_triggers(const config::Github& github, config::Variables& values) {
  const bool copies = std::ranges::any_of(github.branches, [](const std::string& branch) {
    return branch.starts_with("pull-request/");
  });
  values["branches"] = yaml_list(github.branches);
  values["is_pull_request"] = "github.event_name == 'pull_request'";
  if (copies) values["is_pull_request"] += " || startsWith(github.ref_name, 'pull-request/')";
  if (github.pull_requests.value_or(!copies)) {
    values["pull_request"] = "  pull_request:\n    branches: " + values["branches"];
  }
  if (!github.nightly.empty())
    values["schedule"] = "  schedule:\n    - cron: " + yaml_text(github.cron);
  if (!github.owner.empty()) {
    const std::string guard = fmt("github.repository_owner == '{}'", github.owner);
    values["owner_if"] = "    if: " + guard;
    // A skipped job satisfies a required check, so after a change of owner the gate must fail.
    values["and_owner"] =
        fmt(" && ({} || ({}) && !github.event.repository.fork)", guard, values["is_pull_request"]);
  }
  Strings variables;
  for (const std::string& name : github.secrets) {
    variables.push_back(fmt("          {0}: ${{{{ secrets.{0} }}}}", name));
  }
  values["secret_lines"] = join(variables, "\n");
  if (!variables.empty()) {
    values["secrets"] = "        env:\n" + join(variables, "\n");
    values["environment"] = "    environment: cukiln";
  }
  if (copies) {
    values["plan_permissions"] =
        "    permissions:\n      contents: read\n      pull-requests: read # For the title and the "
        "base.";
    variables.emplace_back("          GITHUB_TOKEN: ${{ github.token }}");
  }
  if (!variables.empty()) values["plan_env"] = "        env:\n" + join(variables, "\n");
}

void add_release(const config::Github& github, std::set<std::string> platforms,
                 config::Variables& values) {
  values["install"] = expand(kGetPlan, values);
  if (github.releases.empty()) {
    return console::status("Warning",
                           "every machine must have cukiln on PATH, until [github.cukiln] has the "
                           "`url` and `sha256` of a release",
                           console::Tone::kWarning);
  }
  platforms.insert("linux-64");
  Strings releases;
  for (const std::string& platform : platforms) {
    // Windows on Arm runs the x64 release.
    const bool emulates = platform == "win-arm64" && !github.releases.contains(platform);
    const std::string made_for = emulates ? "win-64" : platform;
    if (!github.releases.contains(made_for)) {
      config::reject(github.place, fmt("[github.cukiln] has no checksum for {}", made_for),
                     "add it to `sha256`");
    }
    const config::Release& release = github.releases.at(made_for);
    releases.push_back(fmt("            {} {} {}", platform, release.sha256, release.url));
  }
  values["releases"] = join(releases, "\n");
  values["fetch"] = expand(kFetch, values);
  values["install"] += kOffer;
}

}  // namespace

std::string github_workflow(const config::Config& config, const std::string& folder) {
  const config::Github& github = config.github;
  config::Variables values = kActions;
  values["mark"] = kWorkflowMark;
  add_triggers(github, values);

  std::set<std::string> platforms;
  bool windows = false;
  for (const plan::Job& job : plan::make_plan(config, {.host_platform = "linux-64"}).jobs) {
    if (!job.run) continue;
    platforms.insert(job.platform);
    windows = windows || (job.platform.starts_with("win") && job.kind != plan::Kind::kTest);
    github_labels(config, job);
  }
  add_release(github, platforms, values);

  Strings control = github_labels(config, {.platform = "linux-64"});
  for (std::string& label : control) {
    label =
        fill_label(label, [](int, const char* name) { return fmt("${{{{ github.{} }}}}", name); });
  }
  values["control"] = control.size() == 1 ? yaml_text(control[0]) : yaml_list(control);
  values["labels"] =
      "${{ fromJSON(format(matrix.runs_on, github.run_id, github.run_number, github.run_attempt)) "
      "}}";
  if (std::ranges::any_of(config.runners,
                          [](auto& runner) { return runner.container.has_value(); })) {
    values["container"] = "    container: ${{ matrix.container }}";
  }
  if (folder.contains("${{"))
    throw Error("GitHub would take the project's folder for an expression");
  if (folder != ".") values["in_project"] = "        working-directory: " + yaml_text(folder);
  values["bundles"] = yaml_text((fs::path(folder) / ".cukiln/bundles").lexically_normal());
  values["depth"] = github.since ? "0" : "1";
  values["submodules"] = github.submodules ? "recursive" : "false";
  for (const char* output : {"compiled", "bundled"}) {
    values[output] = fmt("steps.cukiln.outputs.{}", output);
    if (windows) values[output] = fmt("({} || steps.windows.outputs.{})", values[output], output);
  }
  if (windows) {
    values["msvc"] = kMsvc;
    values["windows_build"] = expand(kWindowsBuild, values);
  }
  if (github.since) {
    values["records"] = expand(kRecords, values);
    values["save_records"] = expand(kSaveRecords, values);
  }
  values["put_results"] = expand(kPutResults, values);
  values["get_results"] = expand(kGetResults, values);
  for (const auto& [name, stage] :
       {std::pair("build", &github.build), std::pair("test", &github.test)}) {
    values[fmt("{}_timeout", name)] = std::to_string(stage->timeout.count());
    values[fmt("{}_before", name)] = steps_text(stage->before);
    values[fmt("{}_after", name)] = steps_text(stage->after);
  }
  return expand(kWorkflow, values) + "\n";
}

}  // namespace cukiln::engines
