// Puts the link id into the host symbols of a stored ELF object. module_id.h has the design.
#pragma once
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compile/setting.h"

namespace cukiln::compile {

/// The path field is the hex digits after a module id's leading underscore.
inline constexpr std::size_t kPathFieldLength = 8;

struct SymbolRenaming {
  /// Of each path field to overwrite. Empty if no linker can see the object's id.
  std::vector<std::size_t> offsets;
  /// Appended to the source's path to make the field: nvcc's tail, or "" if the id already ends
  /// with it. Nothing if the field must be random.
  std::optional<std::string> salt;
};

/// Returns the link id's path field, for the source of `setting`.
std::string make_path_field(const Setting& setting, const std::optional<std::string>& salt);

/// Returns the offsets of the path fields of `id` in symbol, section and type names and in debug
/// information, or none if only local symbols have the id. The strings by which the host code
/// registers device code are left out. Requires a 64-bit ELF `object`.
std::vector<std::size_t> find_path_fields(std::string_view object, const std::string& id);

/// Whether the data of `object` has a qualified name that contains `id`, as __PRETTY_FUNCTION__
/// makes for a member of an anonymous namespace.
bool has_id_in_qualified_name(std::string_view object, const std::string& id);

void apply_renaming(std::string& object, const SymbolRenaming& renaming, const Setting& setting);

}  // namespace cukiln::compile
