#include "runner/session.h"

#include <algorithm>
#include <ranges>

#include "bundle/job_settings.h"
#include "config/placeholders.h"
#include "job/cache_store.h"
#include "job/environment.h"
#include "job/failure.h"
#include "job/script.h"
#include "job/step.h"
#include "platform/console.h"
#include "platform/process.h"
#include "runner/output.h"
#include "runner/python.h"
#include "test/cuda_environment.h"

namespace cukiln::runner {
namespace {

toolkit::Request make_toolkit_request(const Session& session) {
  const bundle::Manifest& manifest = session.bundle.manifest;
  toolkit::Request request = session.options.toolkit;
  if (request.project.empty()) {
    request.source = manifest.toolkit.source;
    request.components = manifest.toolkit.components;
    request.patches = manifest.toolkit.patches;
    request.image = manifest.toolkit.image;
    request.command = manifest.toolkit.command;
    request.secret_names = manifest.secret_names;
    request.pins = manifest.toolkit.pins;
  }
  request.version = session.job.cuda;
  request.platform = session.platform();
  return request;
}

void add_tools(Session& session) {
  Strings tools;
  for (const std::string& tool : session.config.tools.on(session.platform())) {
    tools.push_back(config::fill_in(tool, session.placeholders));
  }
  const std::string needed = session.sanitizes()  ? "compute-sanitizer"
                             : session.profiles() ? session.job.mode
                                                  : "";
  if (!needed.empty() && !names_tool(tools, needed)) tools.push_back(needed);
  if (const auto python = missing_python(session)) tools.push_back(*python);
  session.tool_dirs = toolkit::ensure_tools(tools, session.toolkit_request);
  job::prepend_directories(session.env, "PATH", session.tool_dirs);
  for (const fs::path& directory : session.tool_dirs | std::views::reverse) {
    if (cupti_in(directory)) platform::prepend_path(session.env, platform::kLibraryPath, directory);
  }
}

/// Puts folders back at the front of a list from which a later setting dropped them.
void keep_in_list(platform::Environment& env, const std::string& name,
                  const std::vector<fs::path>& folders) {
  for (const fs::path& folder : folders | std::views::reverse) {
    if (!std::ranges::contains(platform::split_path_list(env[name]), folder)) {
      platform::prepend_path(env, name, folder);
    }
  }
}

void prepare_environment(Session& session) {
  const bundle::Manifest& manifest = session.bundle.manifest;
  const config::Variables variables = session.config.env.on(session.platform());
  session.secrets = job::get_secret_values(manifest.secret_names, variables);
  session.toolkit_request = make_toolkit_request(session);
  fs::create_directories(session.dir());
  Strings withheld_names =
      store::get_credential_names(store::remote_address(session.options.toolkit.remote));
  withheld_names.append_range(manifest.credential_names);
  session.env = job::inherit_environment(withheld_names);
  session.placeholders = session.job.placeholders;
  session.placeholders["junit"] = session.scratch / "junit.xml";

  const test::CudaEnvironment cuda_environment(session);
  std::optional<toolkit::Toolkit> toolkit;
  if (bundle::needs_toolkit(session.job)) {
    // `{cuda_root}` alone does not mean that the test compiles.
    toolkit =
        (session.config.toolkit ? toolkit::ensure : toolkit::ensure_files)(session.toolkit_request);
    session.placeholders["cuda_root"] = toolkit->root;
  }
  const config::Variables configured = job::expand_variables(variables, session.placeholders);
  job::set_variables(session.env, configured);
  // A toolkit that the test asks for comes first, so that its runtime is the one tested.
  keep_in_list(session.env, platform::kLibraryPath, manifest.library_dirs);
  keep_in_list(session.env, platform::kLibraryPath, session.job.library_dirs);
  if (toolkit) toolkit::apply(*toolkit, session.env);
  add_tools(session);
  if (kWindows) {
    // Python takes no DLL from PATH, so cukiln's module there adds these.
    for (const auto* folders : {&manifest.library_dirs, &session.job.library_dirs})
      keep_in_list(session.env, "CUKILN_DLL_PATH", *folders);
  }
  make_python_environment(session);
  job::restore_variables(session.env, configured);
  for (const std::string& script : session.config.setup.on(session.platform())) {
    run_step(session, job::make_script_command(script, session.placeholders),
             fmt("setup `{}`", lines(trim(script)).empty() ? "" : lines(trim(script)).front()));
  }
  cuda_environment.block_machine_libraries(session);
}

}  // namespace

store::Store open_store(const Session& session) {
  const toolkit::Request& request = session.options.toolkit;
  const std::uint64_t size = session.bundle.manifest.cache_size;
  return job::open_store(request.remote, request.project,
                         size == 0 ? std::nullopt : std::optional(size));
}

bool names_tool(const Strings& tools, const std::string& name) {
  return std::ranges::any_of(
      tools, [&](const std::string& tool) { return tool == name || tool.starts_with(name + "@"); });
}

std::optional<fs::path> cupti_in(const fs::path& folder) {
  std::error_code missing;
  for (const auto& entry : fs::directory_iterator(folder, missing)) {
    if (entry.path().filename().string().starts_with("libcupti.so")) return entry.path();
  }
  return std::nullopt;
}

platform::Environment Session::env_of(const Test& test) const {
  platform::Environment result = env;
  apply_environment(test.properties, result);
  // On the machine that built them, the programs found these through their RPATHs.
  keep_in_list(result, platform::kLibraryPath, bundle.manifest.library_dirs);
  keep_in_list(result, platform::kLibraryPath, job.library_dirs);
  return result;
}

void run_step(const Session& session, const Strings& argv, const std::string& what,
              const fs::path& log_file) {
  console::live(fmt("{:>12} {}", "Preparing", what));
  Excerpt output;
  std::optional<Problem> failure =
      job::run_step({.name = what,
                     .command = {.argv = argv,
                                 .env = session.env,
                                 .dir = session.dir(),
                                 .timeout = std::chrono::hours(1)},
                     .secrets = session.secrets,
                     .on_line = [&](std::string_view line) { output.add(fmt("{}\n", line)); },
                     .log_file = log_file});
  console::live("");
  if (!failure) return;
  failure->cause = output.text();
  throw Error(std::move(*failure));
}

void prepare(Session& session) {
  try {
    prepare_environment(session);
  } catch (const std::exception& error) {
    const Problem problem = job::classify_exception(error);
    if (problem.exit == Exit::kIncomplete) throw BrokenRunner(problem);
    throw;
  }
}

}  // namespace cukiln::runner
