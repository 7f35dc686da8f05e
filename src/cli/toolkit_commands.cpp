#include <algorithm>

#include "base/columns.h"
#include "base/json.h"
#include "base/quoting.h"
#include "cli/command.h"
#include "compile/wiring.h"
#include "job/environment.h"
#include "platform/console.h"
#include "platform/process.h"
#include "toolkit/host_compiler.h"
#include "toolkit/sources.h"
#include "toolkit/store.h"

namespace cukiln::cli {
namespace {

using enum Parameter::Kind;

std::string checked(const std::string& axis, const std::string& typed) {
  std::string value = config::checked_axis_value(axis, {typed});
  if (value == config::kNoCuda) {
    config::reject("", fmt("`{}` is not a CUDA version", typed), "write a version such as 12.8");
  }
  return value;
}

/// The project's settings, if there is a project, overruled by the command line.
toolkit::Request request_of(const Arguments& arguments, const std::string& version,
                            const std::optional<config::Config>& config,
                            const Strings& command = {}) {
  const std::string platform = arguments.has("--platform")
                                   ? checked("platform", arguments.get("--platform"))
                                   : platform::host_platform();
  toolkit::Request request = toolkit::request_for(
      config.value_or(config::Config{}), version.empty() ? "" : checked("cuda", version), platform);
  const toolkit::Request configured = request;
  if (arguments.has("--source"))
    request.source = config::checked_source({arguments.get("--source")});
  for (const std::string& list : arguments.all("--component,--components")) {
    for (const std::string& name : split(list, ',')) {
      request.components.push_back(config::checked_component({name}));
    }
  }
  request.locked = arguments.has("--locked");
  request.replace_gcc = toolkit::needs_replaced_gcc(platform::variable("CUKILN_REPLACE_GCC"),
                                                    join(command, " "), fs::current_path());
  // A one-off choice must not replace what the project's builds have pinned.
  if (request.components != configured.components ||
      (request.source != configured.source && configured.source != "auto")) {
    request.new_pins = toolkit::NewPins::kDiscard;
  }
  return request;
}

int install(const Arguments& arguments) {
  toolkit::Request request =
      request_of(arguments, arguments.get("VERSION"), config::load_if_present());
  if (request.new_pins == toolkit::NewPins::kPending) request.new_pins = toolkit::NewPins::kLock;
  const toolkit::Toolkit toolkit = toolkit::ensure_files(request);
  try {
    toolkit::choose_host_compiler(toolkit, request);
  } catch (const Error& error) {
    console::status("Warning", describe(error), console::Tone::kWarning);
  }
  console::print(toolkit.root.string() + "\n");
  return 0;
}

int print_environment(const Arguments& arguments) {
  platform::Environment after = platform::environment();
  for (const char* name : {"CUDA_HOME", "CUDA_PATH", "CUDACXX"}) after.erase(name);
  const platform::Environment base = after;
  toolkit::apply(
      toolkit::ensure(request_of(arguments, arguments.get("VERSION"), config::load_if_present())),
      after);
  for (const auto& [name, value] : after) {
    if (base.contains(name) && base.at(name) == value) continue;
    // In braces, since Windows has names such as ProgramFiles(x86).
    console::print(kWindows ? fmt("${{env:{}}} = {}\n", name, powershell_quote(value))
                            : fmt("export {}={}\n", name, shell_quote(value)));
  }
  return 0;
}

int list(const Arguments& arguments) {
  std::vector<toolkit::Entry> entries = toolkit::list_entries();
  for (const fs::path& root : toolkit::installed_roots()) {
    const auto found = toolkit::probe_installed(root);
    if (!found || std::ranges::contains(entries, root, &toolkit::Entry::root)) continue;
    entries.push_back({root, std::string(toolkit::kToolkitName), "",
                       found->version.release().text(), found->version.text(), "installed",
                       platform::host_platform()});
  }
  Json json = Json::array();
  std::vector<Strings> rows = {
      {"NAME", "CUDA", "NVCC", "SOURCE", "PLATFORM", "COMPONENTS", "ROOT"}};
  for (const toolkit::Entry& entry : entries) {
    json.push_back({{"name", entry.name},
                    {"cuda", entry.cuda},
                    {"nvcc", entry.version},
                    {"source", entry.source},
                    {"platform", entry.platform},
                    {"components", entry.components},
                    {"root", entry.root}});
    rows.push_back({entry.name, entry.cuda, entry.version, entry.source, entry.platform,
                    join(entry.components, ","), entry.root});
    std::ranges::replace(rows.back(), "", "-");
  }
  console::print(arguments.has("--json") ? dump_json({{"toolkits", json}}) : columns(rows));
  return 0;
}

int remove(const Arguments& arguments) {
  const std::string typed = arguments.get("VERSION");
  const auto version = cuda::Version::parse(typed);
  const std::string source =
      arguments.has("--source") ? config::checked_source({arguments.get("--source")}) : "auto";
  const std::string platform =
      arguments.has("--platform") ? checked("platform", arguments.get("--platform")) : "";
  std::vector<toolkit::Entry> entries = toolkit::list_entries();
  std::erase_if(entries, [&](const toolkit::Entry& entry) {
    const auto covered = [&](const std::string& text) {
      return cuda::Version::parse(text).value_or(cuda::Version{}).within(*version);
    };
    const bool named = entry.name == toolkit::kToolkitName
                           ? version && (covered(entry.version) || covered(entry.asked))
                           : entry.name == typed || entry.name.starts_with(typed + "@");
    return !named || (source != "auto" && entry.source != source) ||
           (!platform.empty() && entry.platform != platform);
  });
  if (entries.empty()) {
    throw Error({.message = fmt("cukiln has installed no {}{}", version ? "CUDA " : "", typed),
                 .hint = "`cukiln toolkit list` shows what there is; only its own are removed"});
  }
  for (const toolkit::Entry& entry : entries) {
    toolkit::remove_entry(entry);
    console::status("Removed", entry.root.string());
  }
  return 0;
}

int lock(const Arguments& arguments) {
  const config::Config config = config::load();
  toolkit::lock_project(config, plan::make_plan(config), arguments.has("--update"));
  console::status("Locked", (config.project / toolkit::kLockName).string());
  return 0;
}

int exec(const Arguments& arguments) {
  if (!arguments.has("COMMAND")) {
    config::reject("", "there is no command to run", "put it after `--`: cukiln exec -- make");
  }
  const std::optional<config::Config> config = config::load_if_present();
  std::string version = arguments.get("--cuda");
  if (version.empty() && config && config->matrix.axes.contains("cuda")) {
    version = config->matrix.axes.at("cuda").front().text;
  }
  const toolkit::Request request = request_of(arguments, version, config, arguments.all("COMMAND"));
  const toolkit::Toolkit toolkit = toolkit::ensure(request);
  platform::Environment env = platform::environment();
  job::prepend_directories(env, "PATH", toolkit::ensure_tools(arguments.all("--tool"), request));
  toolkit::apply(toolkit, env);
  // CMake takes its compiler from CUDACXX before it looks at PATH.
  env["CUDACXX"] = compile::wire_cache(
      env, {.nvcc = toolkit.nvcc,
            .project = request.project,
            .remote = request.remote,
            .size = config ? config->cache_size : std::nullopt,
            .fallback_directory = config ? config->project / ".cukiln" : fs::path()});
  platform::replace_process({.argv = arguments.all("COMMAND"), .env = env});
}

std::vector<Parameter> with_choices(std::vector<Parameter> own) {
  own.append_range(std::vector<Parameter>{
      {"--source", kOptional, "auto, installed, conda, redist, pypi, container or command"},
      {"--platform", kOptional, "linux-64, linux-aarch64, win-64 or win-arm64"},
      {"--component,--components", kMany, "A further part, such as cublas or cudnn@9.14"},
      {"--locked", kFlag, "Refuse anything that cukiln.lock does not pin"}});
  return own;
}

}  // namespace

Commands toolkit_commands() {
  return {
      {"toolkit", "Install, list and remove CUDA toolkits", "cukiln toolkit install 12.8"},
      {"toolkit install", "Install a toolkit, and print its root",
       "cukiln toolkit install 12.8 --component cublas",
       with_choices({{"VERSION", kRequired, "A CUDA version, such as 12.8 or 12.8.1"}}), install},
      {"toolkit list",
       "List the toolkits and tools on this machine",
       "cukiln toolkit list",
       {{"--json", kFlag, "Print JSON"}},
       list},
      {"toolkit env", "Print the shell lines that select a toolkit",
       kWindows ? "cukiln toolkit env 12.8 | Out-String | Invoke-Expression"
                : "eval \"$(cukiln toolkit env 12.8)\"",
       with_choices({{"VERSION", kOptional, "A CUDA version; by default, the installed one"}}),
       print_environment},
      {"toolkit remove",
       "Remove a toolkit or a tool that cukiln installed",
       "cukiln toolkit remove 12.8",
       {{"VERSION", kRequired, "A CUDA version, or a tool such as cmake@3.24"},
        {"--source", kOptional, "Only from this source"},
        {"--platform", kOptional, "Only for this platform"}},
       remove},
      {"toolkit lock",
       "Pin the toolkits and tools of every job in cukiln.lock",
       "cukiln toolkit lock --update",
       {{"--update", kFlag, "Take the newest packages, even where a pin still fits"}},
       lock},
      {"exec", "Run a command with a toolkit and the compiler cache",
       "cukiln exec --cuda 12.8 -- make",
       with_choices({{"--cuda", kOptional, "By default, the project's first, or the installed one"},
                     {"--tool", kMany, "A further program, such as cmake@3.24"},
                     {"COMMAND", kMany, "The command and its arguments, after --"}}),
       exec},
  };
}

}  // namespace cukiln::cli
