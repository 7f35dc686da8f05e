// The folder, environment and log in which the commands of one build or check run.
#pragma once
#include <fstream>
#include <optional>
#include <string>

#include "config/config.h"
#include "plan/plan.h"
#include "project/workspace.h"
#include "toolkit/toolkit.h"

namespace cukiln::build {

struct Options {
  std::size_t jobs = 0;  ///< Compiles at once; 0 picks a number from the cores and the memory.
  bool verbose = false;  ///< Shows all output on a terminal too.
  bool locked = false;
  Digest fingerprint;  ///< Of the sources.
};

/// A command failed, and the user has seen its output.
class StepFailed : public Error {
 public:
  StepFailed(Problem problem, std::string tail)
      : Error(std::move(problem)), tail_(std::move(tail)) {}
  /// The last lines of that output.
  [[nodiscard]] const std::string& tail() const { return tail_; }

 private:
  std::string tail_;
};

class Session {
 public:
  /// Installs the toolkit and the tools. `inherited` are further placeholders. `source_directory`
  /// is the directory that the job sees as the project; empty means the checkout.
  Session(const config::Config& config, const plan::Job& job, const config::JobTable& table,
          const Options& options, const config::Variables& inherited = {},
          const fs::path& source_directory = {});

  /// Shows and logs the command's output. Throws unless it succeeds; `step` names it then.
  /// If there is an `out`, stdout goes only there.
  void run(const std::string& step, const Strings& argv, const Sink& out = {});
  /// The same for a script from the config, with its placeholders filled in.
  void run_script(const std::string& step, const std::string& script);
  void run_setup();
  /// As `run`, but returns stdout instead of showing it.
  std::string capture(const std::string& step, const Strings& argv);

  /// Installs tools, and puts them first on PATH.
  void add_tools(const Strings& tools);
  [[nodiscard]] std::optional<fs::path> find(const std::string& program) const;
  /// The program on PATH, or else the one that installing `tool` brings.
  fs::path provide(const std::string& program, const std::string& tool);
  /// Empty if it is not set.
  [[nodiscard]] std::string variable(const std::string& name) const;
  /// A file of this job's own, outside its build tree.
  [[nodiscard]] fs::path state(const std::string& name) const;

  const config::Config& config;
  const plan::Job& job;
  const project::Workspace workspace;
  const fs::path project;  ///< The directory of cukiln.toml, in the checkout or in a copy of it.
  const fs::path dir;
  const fs::path tree;
  const Digest fingerprint;
  std::optional<toolkit::Toolkit> toolkit;
  fs::path caching_nvcc;
  bool from_scratch = false;  ///< `claim_tree` found nothing to keep.
  platform::Environment env;
  config::Variables placeholders;
  config::Variables configured_variables;  ///< The table's `env`, with placeholders substituted.

 private:
  [[nodiscard]] std::string named_host_compiler() const;
  void create_python_environment();
  void wire_build();
  void run_logged(const std::string& step, const std::string& logged_command, const Strings& argv,
                  const Sink& out);
  void report_overridden_variables();

  const config::JobTable& table_;
  Options options_;
  toolkit::Request request_;
  Strings secrets_;  ///< The values to mask, including withheld credentials.
  Strings reported_variables_;
  std::ofstream log_;
};

/// The secrets in `env`, by name; see job::find_secrets.
config::Variables secrets_in(const platform::Environment& env, const config::Config& config);

/// The placeholders that a job has wherever it runs. `cuda` is the version, or empty.
config::Variables cell_placeholders(const plan::Job& job, const std::string& cuda);

}  // namespace cukiln::build
