#include "compile/symbol_renaming.h"

#include <zlib.h>

#include <random>
#include <set>

#include "compile/words.h"
#include "cuda/object_file.h"

namespace cukiln::compile {

std::string make_path_field(const Setting& setting, const std::optional<std::string>& salt) {
  if (!salt) return fmt("{:08x}", static_cast<std::uint32_t>(std::random_device()()));
  const std::string text = setting.facts.at(kSourceFact) + *salt;
  return fmt("{:08x}", crc32_z(0, reinterpret_cast<const Bytef*>(text.data()), text.size()));
}

std::vector<std::size_t> find_path_fields(std::string_view object, const std::string& id) {
  // The layout of Elf64_Sym.
  constexpr std::size_t kSymbolSize = 24;
  constexpr std::size_t kInfoOffset = 4;
  constexpr std::size_t kSectionOffset = 6;
  constexpr std::size_t kValueOffset = 8;
  constexpr std::size_t kSizeOffset = 16;
  constexpr std::size_t kFirstReservedSection = 0xff00;

  const std::vector<cuda::Section> sections = cuda::sections_of(object);
  std::vector<cuda::Bytes> ranges;
  cuda::Bytes symbols;
  cuda::Bytes names;
  for (const auto& [name, bytes] : sections) {
    if (name == ".symtab") symbols = bytes;
    if (name == ".strtab") names = bytes;
    if (is_one_of(name, {".strtab", ".shstrtab", "__nv_module_id"}) ||
        name.starts_with(".debug_") || name.contains("._ZTS"))
      ranges.push_back(bytes);
  }

  bool is_visible = false;
  for (std::size_t at = 0; at + kSymbolSize <= symbols.size(); at += kSymbolSize) {
    std::string_view name = names.substr(cuda::number_at<std::uint32_t>(symbols, at));
    name = name.substr(0, name.find('\0'));
    if (!name.contains(id)) continue;
    // std::type_info compares the text of a type's name, even if its symbol is local.
    const bool is_type_name = name.starts_with("_ZTS");
    const bool is_local = cuda::number_at<std::uint8_t>(symbols, at + kInfoOffset) >> 4 == 0;
    is_visible |= is_type_name || !is_local;
    const std::size_t index = cuda::number_at<std::uint16_t>(symbols, at + kSectionOffset);
    if (is_type_name && index != 0 && index < kFirstReservedSection) {
      ranges.push_back(cuda::slice(sections.at(index - 1).bytes,
                                   cuda::number_at<std::uint64_t>(symbols, at + kValueOffset),
                                   cuda::number_at<std::uint64_t>(symbols, at + kSizeOffset)));
    }
  }
  if (!is_visible) return {};

  std::set<std::size_t> offsets;
  for (const cuda::Bytes range : ranges) {
    for (std::size_t at = 0; !range.empty() && (at = find_text(range, id, at)) != kNowhere; ++at)
      offsets.insert(static_cast<std::size_t>(range.data() - object.data()) + at + 1);
  }
  return {offsets.begin(), offsets.end()};
}

bool has_id_in_qualified_name(std::string_view object, const std::string& id) {
  return std::ranges::any_of(cuda::sections_of(object), [&](const cuda::Section& section) {
    return starts_with_any(section.name, {".rodata", ".data"}) && section.bytes.contains(id + "::");
  });
}

void apply_renaming(std::string& object, const SymbolRenaming& renaming, const Setting& setting) {
  const std::string field = make_path_field(setting, renaming.salt);
  for (const std::size_t offset : renaming.offsets) object.replace(offset, field.size(), field);
}

}  // namespace cukiln::compile
