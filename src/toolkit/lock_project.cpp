// `cukiln toolkit lock`: finds everything that the jobs of a plan can install.
#include <algorithm>

#include "config/placeholders.h"
#include "job/failure.h"
#include "platform/console.h"
#include "toolkit/lock_file.h"
#include "toolkit/provide.h"
#include "toolkit/rust_channel.h"
#include "toolkit/sources.h"

namespace cukiln::toolkit {
namespace {

bool contains_tool(const Strings& tools, const std::string& name) {
  return std::ranges::any_of(tools, [&](const std::string& tool) {
    const std::string tool_name = cuda::parse_wanted(tool).name;
    const cuda::Component* component = cuda::find_component(tool_name);
    return (component != nullptr ? component->name : tool_name) == name;
  });
}

/// Returns the tools that the job's table, mode and Python version name.
Strings get_named_tools(const config::Config& config, const plan::Job& job) {
  const config::JobTable* table = nullptr;
  if (job.kind == plan::Kind::kTest) table = &config.test(job.name);
  if (job.kind == plan::Kind::kCheck) table = &config.check(job.name);
  if (table == nullptr) table = &config.build(job.name);
  config::Variables values = job.axes;
  values.insert({{"cuda", job.cuda},
                 {"cuda_major", job.cuda.substr(0, job.cuda.find('.'))},
                 {"python", job.python},
                 {"platform", job.platform}});
  Strings tools;
  for (const std::string& tool : table->tools.on(job.platform)) {
    tools.push_back(config::fill_in(tool, values));
  }
  const std::string mode_tool = job.mode.ends_with("check") ? "compute-sanitizer" : job.mode;
  if (cuda::find_component(mode_tool) != nullptr && !contains_tool(tools, mode_tool)) {
    tools.push_back(mode_tool);
  }
  if (!job.python.empty()) tools.push_back("python@" + job.python);
  return tools;
}

/// Returns the tools that the job installs on a machine that lacks them.
Strings get_implied_tools(const config::Config& config, const plan::Job& job) {
  if (job.kind == plan::Kind::kTest) {
    const config::Test& test = config.test(job.name);
    if (test.offline) return {"uv", "python"};
    return test.requirements.on(job.platform).empty() ? Strings() : Strings{"python"};
  }
  if (job.kind != plan::Kind::kBuild) return {};
  const config::Build& build = config.build(job.name);
  if (build.kind == "cmake") return {"cmake", "ninja"};
  if (build.kind == "wheel") return {"uv", "python"};
  if (build.kind != "cargo") return {};
  const std::string channel =
      find_rust_channel(build, (config.project / build.dir).lexically_normal()).value_or("");
  if (channel.empty() || channel == "stable") return {"rust"};
  return cuda::Version::parse(channel) ? Strings{"rust@" + channel} : Strings();
}

/// A test of a build with no `cuda` gets tools in the version of the installed toolkit.
std::string find_installed_version() {
  for (const fs::path& root : installed_roots()) {
    if (const auto toolkit = probe_installed(root)) return toolkit->version.text();
  }
  return "";
}

class PinCollector {
 public:
  explicit PinCollector(bool update) : update_(update) {}

  void add_pin(const Spec& spec, const Request& request) {
    if (std::ranges::contains(pins, spec, &Pin::spec)) return;
    std::optional<Pin> pin;
    if (!update_)
      pin = pinned(spec, request).or_else([&] { return find_pending_pin(spec, request); });
    pins.push_back(pin ? *pin
                       : job::run_infrastructure_work([&] { return resolve(spec, request); }));
  }

  /// As add_pin, but only warns if no source has the tool, since most machines have their own.
  void add_optional_pin(const Spec& spec, const Request& request) {
    if (std::ranges::contains(unavailable_, spec)) return;
    try {
      add_pin(spec, request);
    } catch (const Error& error) {
      if (pinned(spec, request)) throw;
      unavailable_.push_back(spec);
      console::status(
          "Warning",
          fmt("{} is not pinned, so `--locked` needs it on PATH: {}", spec.title(), error.what()),
          console::Tone::kWarning);
    }
  }

  std::vector<Pin> pins;

 private:
  bool update_;
  std::vector<Spec> unavailable_;
};

}  // namespace

void lock_project(const config::Config& config, const plan::Plan& plan, bool update) {
  // Throws for a lock that cannot be read, which therefore is never overwritten.
  const std::vector<Pin> previous_pins = read_all_pins(config.project);
  PinCollector collector(update);
  for (const plan::Job& job : plan.jobs) {
    if (!job.run) continue;
    Request request = request_for(config, job);
    if (!job.cuda.empty() && request.source != "installed") {
      collector.add_pin(toolkit_spec(request), request);
    }
    const Strings named_tools = get_named_tools(config, job);
    if (job.cuda.empty() && !named_tools.empty() && !job.build.empty() &&
        plan.job(job.build).needs_toolkit) {
      request.version = find_installed_version();
    }
    for (const std::string& tool : named_tools)
      collector.add_pin(tool_spec(tool, request), request);
    for (const std::string& tool : get_implied_tools(config, job)) {
      if (contains_tool(named_tools, cuda::parse_wanted(tool).name)) continue;
      collector.add_optional_pin(tool_spec(tool, request), request);
    }
  }
  // Such as a tool of `cukiln exec --tool`.
  const Request default_request = request_for(config, "", platform::host_platform());
  for (const Pin& pin : previous_pins) {
    if (pin.spec.components.empty() && std::ranges::none_of(collector.pins, [&](const Pin& other) {
          return cuda::parse_wanted(other.spec.name).name == cuda::parse_wanted(pin.spec.name).name;
        })) {
      collector.add_pin(pin.spec, default_request);
    }
  }
  write_lock(config.project, std::move(collector.pins));
}

}  // namespace cukiln::toolkit
