// The steps that follow the preprocessing of CUDA code: cudafe++, cicc and ptxas for each
// architecture, fatbinary, and the host compile.
#pragma once
#include <mutex>
#include <set>

#include "base/parallel.h"
#include "compile/cutoff.h"
#include "compile/early_host.h"
#include "compile/manifest.h"
#include "compile/module_id.h"

namespace cukiln::compile {

template <class Work>
void side_by_side(const std::vector<const Step*>& steps, Work work) {
  parallel_for(steps.size(), steps.size(), [&](std::size_t i) { work(*steps[i]); });
}

class DeviceCode {
 public:
  /// `steps` runs `recipe`. Each step's messages go to `messages`, at the step's index, and the
  /// conditions on the result to `manifest`.
  DeviceCode(Recipe& recipe, Steps& steps, const HostCompiler& compiler,
             std::vector<Messages>& messages, ManifestWriter& manifest)
      : recipe_(recipe),
        steps_(steps),
        compiler_(compiler),
        messages_(messages),
        manifest_(manifest) {}

  /// Takes note of what a pass left in `file`. One call at a time.
  void read_pass(const std::string& file, const Preprocessed& text, bool asks_for_positions);
  struct Built {
    std::string module_id;
    SymbolRenaming renaming;
    bool has_random_id = false;  ///< The output must not be used for another compile.
  };
  /// Runs or reuses the steps, once every pass is read.
  Built build(bool positions_matter);
  [[nodiscard]] bool cutoff_works() const { return cutoff_works_; }

 private:
  Messages& messages_of(const Step& step) { return messages_.at(recipe_.index_of(step)); }
  bool warned_of_a_prototype();
  std::optional<PinnedText> pin_for(const Step& cicc);
  // In these three, `early` is null if the host code must not be compiled early.
  void build_front_ends(const ModuleId& module, bool positions_matter, EarlyHost* early);
  void build_architecture(const Step& cicc, const ModuleId& module, bool positions_matter,
                          EarlyHost* early);
  void finish(EarlyHost* early);
  /// Makes the steps' outputs those of the link id, and finishes the compile with them.
  void finish_with_link_id(ModuleId& module, bool positions_matter);
  /// Returns the offsets for a SymbolRenaming, or nothing if renaming the object is not enough.
  [[nodiscard]] std::optional<std::vector<std::size_t>> inspect_object(const std::string& id) const;

  Recipe& recipe_;
  Steps& steps_;
  const HostCompiler& compiler_;
  std::vector<Messages>& messages_;
  ManifestWriter& manifest_;

  std::mutex mutex_;
  std::set<std::string> pinnable_;                                 ///< The outputs of passes.
  std::set<std::pair<std::string, std::string>> host_prototypes_;  ///< Unused; place and text.
  std::set<std::string> left_out_;  ///< The places that cicc did not see.
  AnonymousNamespaces namespaces_;
  bool reads_function_signatures_ = false;
  bool may_hash_type_names_ = false;  ///< Of the project's own anonymous namespaces.
  std::atomic<bool> needs_link_id_ = false;
  bool cutoff_works_ = true;
};

}  // namespace cukiln::compile
