// Getting a CUDA toolkit, and other tools, for a job. Safe to call from many threads and processes.
#pragma once
#include <functional>
#include <string>
#include <vector>

#include "config/config.h"
#include "plan/plan.h"
#include "platform/system.h"
#include "platform/visual_studio.h"

namespace cukiln::toolkit {

using Paths = std::vector<fs::path>;

/// Where a pin that cukiln.lock lacks is recorded.
enum class NewPins {
  kPending,  ///< Under .cukiln, until `toolkit lock` or `create_missing_lock` takes it.
  kLock,     ///< In cukiln.lock. Only for `toolkit install`, which the user asks for.
  kDiscard,
};

struct Request {
  std::string version;  ///< "12.8" or "12.8.1"; empty for the installed toolkit.
  std::string platform = platform::host_platform();
  std::string source = "auto";
  Strings components;    ///< Beyond nvcc, cudart and CCCL.
  Strings patches;       ///< Header patches to apply.
  std::string image;     ///< For the `container` source.
  std::string command;   ///< For the `command` source.
  Strings secret_names;  ///< Variables that are masked in the output of `command`.
  fs::path project;      ///< Where cukiln.lock is kept; empty for no lock.
  bool locked = false;   ///< `--locked`: refuse what the lock does not pin.
  NewPins new_pins = NewPins::kPending;
  std::string pins;  ///< A bundle's pins, in the format of cukiln.lock; they precede the project's.
  std::string remote;         ///< `cache.remote`; CUKILN_REMOTE overrules it.
  std::string host_compiler;  ///< What the job tells nvcc to use, if anything.
  /// If nvcc needs an older GCC, whether host-only code gets it too; see needs_replaced_gcc.
  bool replace_gcc = false;
};

/// What a config asks for, for one CUDA version and platform.
Request request_for(const config::Config& config, const std::string& cuda,
                    const std::string& platform);
inline Request request_for(const config::Config& config, const plan::Job& job) {
  return request_for(config, job.cuda, job.platform);
}

struct Toolkit {
  fs::path root;  ///< Has bin/, include/ and lib64/ (lib/x64 for Windows), whatever the source.
  fs::path nvcc;
  std::string version;  ///< nvcc's own: "12.8.93".
  std::string source;
  std::string platform;
  Paths library_dirs;      ///< Where its shared libraries are; never the driver's stubs.
  fs::path host_compiler;  ///< The C++ compiler in a directory of links for nvcc; empty if the
                           ///< default one fits.
  /// Whether `host_compiler` also replaces `gcc` and `g++` for host-only code.
  bool replaces_default_compiler = false;
  std::string compiler_note;  ///< Describes a substituted compiler; empty if there is none.
  std::optional<platform::Toolset> toolset;  ///< On Windows, the MSVC that has yet to be entered.
  Paths include_dirs;    ///< What quirks add to the search path of every compiler.
  Strings quirks;        ///< The names of those in force.
  std::string identity;  ///< Changes whenever a build tree must not be reused.
};

/// Finds or installs the toolkit, and prints its `compiler_note`. Once it is there, this takes
/// milliseconds and no network. A failure to install has Exit::kIncomplete.
Toolkit ensure(const Request& request);

/// As `ensure`, for use with no compiling: it does not look at the host compiler.
Toolkit ensure_files(const Request& request);
/// Describes a toolkit that is on this machine already; nothing if it is not one that works.
std::optional<Toolkit> open_toolkit(const fs::path& root);

/// Makes CMake, the cc crate, PyTorch's extension builder and plain commands use the toolkit: PATH,
/// CUDA_HOME, CUDA_PATH, CUDACXX, LD_LIBRARY_PATH, the host compiler and the quirks. Call it after
/// the job's own `env` is in `env`, and before compile::wire_cache.
void apply(const Toolkit& toolkit, platform::Environment& env);

/// Finds or installs tools such as "ncu@2026.2", "compute-sanitizer", "cupti" or "cmake@3.24", and
/// returns the folders to put first on PATH. Needs no nvcc. Those that are part of CUDA come in the
/// version of `context`. For "cupti" the folder is the one that holds libcupti. A name that is not
/// NVIDIA's is a conda-forge package.
Paths ensure_tools(const Strings& tools, const Request& context);

/// Rewrites cukiln.lock with what the plan can install, on every platform. Pins that still fit
/// stay, unless `update` is set. Throws if the existing lock cannot be read.
void lock_project(const config::Config& config, const plan::Plan& plan, bool update);

/// Writes the pending pins to cukiln.lock if the project has none. Call it after a command's last
/// job. It never modifies an existing lock.
void create_missing_lock(const fs::path& project);

/// Checks the GPU code in the files that a build job made for each test against that test's runner,
/// and throws, naming the file and the cure, if one of them cannot run it.
void check_built_code(const config::Config& config, const plan::Plan& plan, const plan::Job& build,
                      const std::function<Paths(const plan::Job& test)>& files_for);

}  // namespace cukiln::toolkit
