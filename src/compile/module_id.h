// Chooses the module id, which nvcc puts into the names of entities with internal linkage, and of
// the registration symbols of relocatable code. Many of those names are global symbols, so a linker
// merges the contents of two objects that share an id.
//
// nvcc's id is `_<path field>_<length>_<file name>_<tail>`. The path field is the CRC-32 of the
// source's real path. The tail is the file's first global name; if the file has none, the tail
// differs in every run.
//
// Invariant: wherever a linker can see the id, it is the link id, which distinguishes whatever
// nvcc's id does. It is a function of the source's real path and nvcc's tail, or random for each
// compile if that tail is not deterministic. The output path and the options play no part.
//
// The steps run with a stable id, which is the same in every checkout and after an edit, so their
// results are shared. The two ids differ only in the path field. Where the stable id ends up
// decides how it is replaced:
//
//   no linker-visible name      It stays.
//   host symbols only           It is overwritten each time the object is delivered: see
//                               symbol_renaming.h. The stored result is valid in every checkout.
//   linkable device code, or    It is replaced in the steps' outputs before fatbinary and the host
//   host LTO                    compile. The result is valid for one source path, or for one
//   compile
//                               if the link id is random.
//   the same, in IR or device   The steps run with the link id.
//   debug information
//
// Device code that is not relocatable may keep the stable id: the CUDA runtime resolves its names
// within one fatbin.
#pragma once
#include <optional>
#include <string>

#include "compile/steps.h"
#include "compile/symbol_renaming.h"

namespace cukiln::compile {

/// What a translation unit's text says about the id's visibility, before anything is compiled.
struct AnonymousNamespaces {
  bool anywhere = false;
  /// Only a hint that nvcc's tail will be needed; no result depends on it.
  bool outside_toolkit = false;
};

class ModuleId {
 public:
  /// Chooses the id for `steps.recipe`, which must still have nvcc's `--gen_module_id_file`.
  /// May run cudafe++ or cicc to learn nvcc's tail.
  ModuleId(Steps& steps, AnonymousNamespaces namespaces);

  /// The id to compile with: the stable id, or the link id once `is_link_id`.
  [[nodiscard]] const std::string& get_text() const { return text_; }
  [[nodiscard]] bool is_link_id() const { return is_link_id_; }
  /// Whether the link id must differ for each compile. Requires `is_link_id`.
  [[nodiscard]] bool is_random() const { return !salt_; }
  /// What cudafe++ printed, if it has already written its output with the current id.
  [[nodiscard]] const std::optional<Messages>& get_split_messages() const {
    return split_messages_;
  }

  /// Whether a linker may see the id in an object whose symbols are not inspected.
  [[nodiscard]] bool may_be_linker_visible() const { return relocatable_ || namespaces_.anywhere; }
  /// Whether the PTX that `cicc` wrote has the stable id in a name that a device linker can see.
  [[nodiscard]] bool is_in_linkable_device_code(const Step& cicc) const;

  /// Returns SymbolRenaming::salt for the stable id. May run cudafe++ or cicc.
  std::optional<std::string> get_salt();
  /// Makes `get_text` the link id. May run cudafe++ or cicc.
  void switch_to_link_id();
  /// The same, for use before any step has run. The link id is then nvcc's own, if deterministic.
  void start_with_link_id();

 private:
  /// Runs the step that generates nvcc's id, as if the source were at `source_path`. With
  /// `adopt_id`, a deterministic id replaces `text_`.
  void read_nvcc_id(const std::string& source_path, bool adopt_id);

  Steps& steps_;
  AnonymousNamespaces namespaces_;
  bool relocatable_;
  Step generator_;
  std::string text_;
  bool is_link_id_ = false;
  bool has_read_nvcc_id_ = false;
  std::optional<std::string> salt_;
  std::optional<Messages> split_messages_;
};

/// Whether the outputs of `cicc`, and the cubins made from them, hold the id only as plain text.
bool allows_id_replacement(const Step& cicc);

/// Replaces `old_id` in each output of `step`. The two ids must be equally long.
void replace_id_in_outputs(const Step& step, const std::string& old_id, const std::string& new_id);

}  // namespace cukiln::compile
