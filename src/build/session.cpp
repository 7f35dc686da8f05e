#include "build/session.h"

#include <algorithm>

#include "base/masking.h"
#include "base/quoting.h"
#include "build/git_status.h"
#include "build/step_log.h"
#include "compile/wiring.h"
#include "config/placeholders.h"
#include "cuda/arch.h"
#include "cuda/components.h"
#include "job/environment.h"
#include "job/python_environment.h"
#include "job/script.h"
#include "job/step.h"
#include "platform/build_host.h"
#include "platform/capacity.h"
#include "platform/console.h"
#include "store/remote.h"
#include "toolkit/host_compiler.h"
#include "toolkit/store.h"

namespace cukiln::build {
namespace {

constexpr std::uint64_t kMemoryPerCompile = std::uint64_t{2} << 30;

// Stand-ins for the driver's libraries let a program that links them list its tests.
void offer_driver_stubs(const toolkit::Toolkit& toolkit, const fs::path& folder,
                        platform::Environment& env) {
  fs::create_directories(folder);
  for (const std::string name : {"libcuda.so", "libnvidia-ml.so"}) {
    const fs::path stub = toolkit.root / "lib64" / "stubs" / name;
    fs::remove(folder / (name + ".1"));
    if (fs::exists(stub)) fs::create_symlink(stub, folder / (name + ".1"));
  }
  std::string& search = env["LD_LIBRARY_PATH"];
  search += (search.empty() ? "" : ":") + folder.string();
}

}  // namespace

config::Variables secrets_in(const platform::Environment& env, const config::Config& config) {
  return job::find_secrets(env, config.secrets);
}

config::Variables cell_placeholders(const plan::Job& job, const std::string& cuda) {
  config::Variables values = job.axes;
  values["platform"] = job.platform;
  values["archs"] = join(job.archs, ";");
  if (!job.python.empty()) values["python"] = job.python;
  if (const Strings parts = split(cuda, '.'); !parts.empty()) {
    values["cuda"] = job.cuda.empty() && parts.size() > 1 ? parts[0] + "." + parts[1] : cuda;
    values["cuda_major"] = parts[0];
  }
  return values;
}

Session::Session(const config::Config& config, const plan::Job& job, const config::JobTable& table,
                 const Options& options, const config::Variables& inherited,
                 const fs::path& source_directory)
    : config(config),
      job(job),
      workspace{config.project},
      project(source_directory.empty() ? config.project : source_directory),
      dir(fs::weakly_canonical(project / table.dir)),
      tree(workspace.tree(job.id)),
      fingerprint(options.fingerprint),
      env(job::inherit_environment(
          job.kind == plan::Kind::kCheck ? job::get_credential_names(config) : Strings())),
      table_(table),
      options_(options),
      request_(toolkit::request_for(config, job)) {
  if (!fs::is_directory(dir)) {
    config::reject(table.place, fmt("`dir` names {}, which is not a folder", dir.string()),
                   "give a folder relative to cukiln.toml");
  }
  fs::create_directories(workspace.log(job.id).parent_path());
  log_.open(workspace.log(job.id));
  request_.locked = options.locked;
  request_.host_compiler = named_host_compiler();
  if (job.needs_toolkit) {
    const config::Build& build = config.build(job.name);
    const config::Variables variables = table.env.on(job.platform);
    const std::string name = "CUKILN_REPLACE_GCC";
    const std::string command = build.kind == "cargo" ? "cargo test"
                                                      : build.run.on(job.platform) + "\n" +
                                                            join(build.args.on(job.platform), " ");
    request_.replace_gcc = toolkit::needs_replaced_gcc(
        variables.contains(name) ? variables.at(name) : variable(name), command, dir);
  }
  if (job.needs_toolkit) toolkit = toolkit::ensure(request_);
  if (options_.jobs == 0) {
    options_.jobs = std::clamp<std::size_t>(platform::memory_limit() / kMemoryPerCompile, 1,
                                            platform::core_count());
  }

  placeholders = cell_placeholders(job, job.cuda.empty() && toolkit ? toolkit->version : job.cuda);
  placeholders.insert(inherited.begin(), inherited.end());
  placeholders["jobs"] = std::to_string(options_.jobs);
  placeholders["project"] = project;
  if (job.kind == plan::Kind::kBuild) placeholders["build_dir"] = tree;
  if (toolkit) placeholders["cuda_root"] = toolkit->root;

  env["PWD"] = dir;  // CMake would otherwise spell paths through the links in the caller's.
  configured_variables = job::expand_variables(table.env.on(job.platform), placeholders);
  job::set_variables(env, configured_variables);
  secrets_ = job::get_secret_values(config.secrets, configured_variables);
  // Visual Studio brings a CMake and a Ninja, which must not hide the job's own.
  if (toolkit && toolkit->toolset) {
    platform::enter_toolset(env, *std::exchange(toolkit->toolset, std::nullopt));
  } else if (kWindows && !toolkit && job.kind == plan::Kind::kBuild && !find("cl")) {
    const auto toolsets = platform::visual_studio_toolsets(job.platform);
    if (!toolsets.empty()) platform::enter_toolset(env, toolsets.front());
  }
  if (!job.python.empty()) add_tools({"python@" + job.python});
  add_tools(table.tools.on(job.platform));
  create_python_environment();
  if (job.kind == plan::Kind::kBuild) wire_build();
  if (project == config.project) ignore_untracked_lock(project, state("git-excludes"), env);
  job::restore_variables(env, configured_variables);
}

void Session::create_python_environment() {
  const bool names_python =
      !job.python.empty() ||
      std::ranges::any_of(table_.tools.on(job.platform), [](const std::string& tool) {
        return cuda::parse_wanted(tool).name == "python";
      });
  // A wheel's back end and the download of a test's requirements make their own environments.
  const bool runs_project_code =
      job.kind == plan::Kind::kCheck ||
      (job.kind == plan::Kind::kBuild &&
       (config.build(job.name).kind != "wheel" || !table_.setup.on(job.platform).empty()));
  if (!names_python || !runs_project_code) return;
  const fs::path interpreter = fs::canonical(provide("python", "python"));
  // Other projects share the store's interpreter, so its packages are not this job's.
  job::reset_python_environment(interpreter, state("python"),
                                is_within(interpreter, toolkit::store_dir())
                                    ? job::BasePackages::kHidden
                                    : job::BasePackages::kVisible);
  job::activate_python_environment(state("python"), env);
}

std::string Session::named_host_compiler() const {
  const config::Variables own = table_.env.on(job.platform);
  const Strings arguments =
      job.kind == plan::Kind::kBuild ? config.build(job.name).args.on(job.platform) : Strings();
  for (const std::string& argument : arguments) {
    constexpr std::string_view kOption = "-DCMAKE_CUDA_HOST_COMPILER=";
    // A bare name, such as g++, is looked up on PATH, where it can be replaced.
    if (argument.starts_with(kOption) && !argument.ends_with("=g++") &&
        !argument.ends_with("=c++")) {
      return config::fill_in(argument.substr(kOption.size()), cell_placeholders(job, job.cuda));
    }
  }
  Strings names = {"CUDAHOSTCXX", "NVCC_CCBIN"};
  // The cc crate hands nvcc the C++ compiler.
  if (job.kind == plan::Kind::kBuild && config.build(job.name).kind == "cargo") {
    names.emplace_back("CXX");
  }
  for (const std::string& name : names) {
    const std::string value = own.contains(name) ? own.at(name) : variable(name);
    if (name == "CXX" && value != "clang++") break;
    if (!value.empty()) return config::fill_in(value, cell_placeholders(job, job.cuda));
  }
  return "";
}

void Session::wire_build() {
  if (toolkit) {
    toolkit::apply(*toolkit, env);
    if (!kWindows && !platform::has_gpu_driver()) offer_driver_stubs(*toolkit, state("stubs"), env);
  }
  // CMake would prefer a MinGW on PATH, whose objects do not link with nvcc's.
  if (kWindows && find("cl")) env.insert({{"CC", "cl"}, {"CXX", "cl"}});
  fs::create_directories(state(""));
  fs::remove(state("tally"));
  caching_nvcc = compile::wire_cache(
      env, {.nvcc = toolkit ? toolkit->nvcc : fs::path(),
            .project = project,
            .remote = store::remote_address(config.cache_remote, config.project),
            .size = config.cache_size,
            .tally = state("tally"),
            .fallback_directory = workspace.root()});
  for (const char* language : {"C", "CXX", "CUDA"}) {
    env[fmt("CMAKE_{}_COMPILER_LAUNCHER", language)] = platform::own_executable();
  }
  for (const char* name : {"CMAKE_BUILD_PARALLEL_LEVEL", "CARGO_BUILD_JOBS", "MAX_JOBS"}) {
    env[name] = placeholders.at("jobs");
  }
  if (toolkit) env["CUDA_NVCC_EXECUTABLE"] = caching_nvcc;  // For CMake's old FindCUDA.
  env["CUKILN_GENCODE"] = join(cuda::gencode_flags(job.archs), " ");
  if (job.archs.empty()) return;
  env["CUDAARCHS"] = placeholders.at("archs");
  env["TORCH_CUDA_ARCH_LIST"] = cuda::torch_arch_list(job.archs);
}

void Session::add_tools(const Strings& tools) {
  if (tools.empty()) return;
  Strings filled;
  for (const std::string& tool : tools) filled.push_back(config::fill_in(tool, placeholders));
  job::prepend_directories(env, "PATH", toolkit::ensure_tools(filled, request_));
}

std::string Session::variable(const std::string& name) const {
  const auto found = env.find(name);
  return found == env.end() ? "" : found->second;
}

std::optional<fs::path> Session::find(const std::string& program) const {
  return platform::find_program(program, variable("PATH"));
}

fs::path Session::provide(const std::string& program, const std::string& tool) {
  if (!find(program)) add_tools({tool});
  if (const auto found = find(program)) return *found;
  throw Error(fmt("installing `{}` did not bring `{}`", tool, program));
}

fs::path Session::state(const std::string& name) const { return workspace.state() / job.id / name; }

void Session::report_overridden_variables() {
  for (const auto& [name, value] : configured_variables) {
    if (variable(name).contains(value) || std::ranges::contains(reported_variables_, name))
      continue;
    reported_variables_.push_back(name);
    console::status("Warning",
                    fmt("{} in `env` has no effect on this step of {}: cukiln needs its own value",
                        name, job.id),
                    console::Tone::kWarning);
  }
}

void Session::run_logged(const std::string& step, const std::string& logged_command,
                         const Strings& argv, const Sink& out) {
  report_overridden_variables();
  log_ << MaskedLines(secrets_, {}).mask("$ " + logged_command) << '\n';
  StepLog display(fmt("{:>12} {}", "Running", job.id), options_.verbose, log_, project,
                  config.project);
  std::optional<Problem> failure =
      job::run_step({.name = step,
                     .command = {.argv = argv, .env = env, .dir = dir, .on_out = out},
                     .secrets = secrets_,
                     .on_line = [&](std::string_view line) { display.add_line(line); }});
  std::string tail = display.finish(failure.has_value());
  if (!failure) return;
  if (failure->hint.empty())
    failure->hint = "its whole output is in " + workspace.log(job.id).string();
  throw StepFailed(std::move(*failure), std::move(tail));
}

void Session::run(const std::string& step, const Strings& argv, const Sink& out) {
  run_logged(step, typed_command(argv), argv, out);
}

std::string Session::capture(const std::string& step, const Strings& argv) {
  std::string out;
  run(step, argv, [&](std::string_view piece) { out += piece; });
  return out;
}

void Session::run_script(const std::string& step, const std::string& script) {
  run_logged(step, config::fill_in_script(script, placeholders),
             job::make_script_command(script, placeholders), {});
}

void Session::run_setup() {
  for (const std::string& script : table_.setup.on(job.platform)) run_script("`setup`", script);
}

}  // namespace cukiln::build
