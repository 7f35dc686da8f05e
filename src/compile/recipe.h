// The steps that make one output: read from `nvcc --dryrun`, or written down for a host compiler.
#pragma once
#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "compile/host_command.h"
#include "compile/request.h"
#include "platform/system.h"

namespace cukiln::compile {

/// What a tool printed.
struct Messages {
  std::string out;
  std::string err;

  [[nodiscard]] bool empty() const { return out.empty() && err.empty(); }
  bool operator==(const Messages&) const = default;
  void operator+=(const Messages& more) {
    out += more.out;
    err += more.err;
  }
};

enum class Role {
  kPreprocess,
  kSplit,     ///< cudafe++, which leaves the host code.
  kDevice,    ///< cicc, which makes PTX.
  kAssemble,  ///< ptxas.
  kFatbin,
  kHost,
};

struct Step {
  Role role;
  Strings words;
  Strings inputs;          ///< Files from earlier steps that it names.
  Strings outputs;         ///< The main one first.
  bool ours = false;       ///< The compiler would not have run it, so what it prints is dropped.
  fs::path dir;            ///< Where it runs, if not in the current folder.
  bool probe = false;      ///< cicc, stopped after its front end.
  bool assembles = false;  ///< The host compiler, taken up again after `-S`.

  /// From CUDA 13, ptxas checks the PTX of newer architectures for which no cubin is wanted.
  [[nodiscard]] bool only_checks() const { return role == Role::kAssemble && outputs.empty(); }
  /// The word after `option`; empty if there is none.
  [[nodiscard]] std::string value_of(std::string_view option) const;
  void replace_word(const std::string& word, const std::string& replacement);
};

/// Every step writes inside `folder`, under names that are the same from run to run.
struct Recipe {
  fs::path folder;
  platform::Environment env;
  std::vector<Step> steps;
  Messages messages;                ///< nvcc's own.
  HostCommand preprocessor;         ///< Of the first step.
  std::optional<HostCommand> host;  ///< Of the last, if the output is an object.
  std::string host_depfile;         ///< Where the last step lists what it read, if it does.
  std::string module_depfile;       ///< Where it writes Request::module_depfile.

  [[nodiscard]] const std::string& output() const;
  [[nodiscard]] std::vector<const Step*> with_role(Role role) const;
  [[nodiscard]] std::size_t index_of(const Step& step) const { return &step - steps.data(); }
  [[nodiscard]] bool has_device_code() const { return !with_role(Role::kDevice).empty(); }
  /// Whether the step is cudafe++, or the cicc whose stubs the host code includes.
  [[nodiscard]] bool feeds_host(const Step& step) const;
  /// Writes the module id where the steps will read it, and keeps them from making one up.
  void set_module_id(const std::string& id);
};

/// What each temporary name starts with; and the same, with the process id that cukiln gives all.
inline const std::string kTemporaryStart = "tmpxft_";
inline const std::string kTemporaryStem = "tmpxft_00000000_";

/// Throws Uncacheable at anything that is not understood.
Recipe make_recipe(const Request& request, const fs::path& folder);

/// Has a compiler keep its temporary files in `folder`, and never come back through the cache.
void work_in(platform::Environment& env, const fs::path& folder);

/// What nvcc prints, given `argv` and --dryrun.
Messages dry_run_output(const Strings& argv, const fs::path& folder);
/// The steps that nvcc lists for the request, and nothing added.
Recipe dry_run(const Request& request, const fs::path& folder);
/// The same, from what the dry run printed with `folder` as its TMPDIR.
Recipe read_dry_run(std::string_view text, const Request& request, const fs::path& folder);

}  // namespace cukiln::compile
