#include "cuda/object_file.h"

#include <algorithm>

#include "base/text.h"

namespace cukiln::cuda {
namespace {

using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;

std::string_view text_at(Bytes table, u64 offset, char end = '\0') {
  const Bytes rest = slice(table, offset, table.size() - std::min<u64>(offset, table.size()));
  return rest.substr(0, rest.find(end));
}

std::vector<Section> elf_sections(Bytes file) {
  constexpr u64 kHeaderSize = 64;
  constexpr u32 kNoBits = 8;
  constexpr u32 kFirstOfProcessor = 0x70000000;
  const auto table = number_at<u64>(file, 40);
  if (table == 0) return {};
  // Counts that do not fit the file header are kept in the first section's.
  const Bytes first = slice(file, table, kHeaderSize);
  u64 count = number_at<u16>(file, 60);
  u64 names_index = number_at<u16>(file, 62);
  if (count == 0) count = number_at<u32>(first, 32);
  if (names_index == 0xffff) names_index = number_at<u32>(first, 40);
  const Bytes headers = slice(file, table, count * kHeaderSize);
  const auto content = [&](u64 index) {
    const Bytes header = slice(headers, index * kHeaderSize, kHeaderSize);
    // A relocatable cubin's variables have types of their own, and take no room either.
    const auto type = number_at<u32>(header, 4);
    const auto offset = number_at<u64>(header, 24);
    const auto size = number_at<u64>(header, 32);
    if (type == 0 || type == kNoBits ||
        (type >= kFirstOfProcessor && offset + size > file.size())) {
      return Bytes{};
    }
    return slice(file, offset, size);
  };
  const Bytes names = content(names_index);
  std::vector<Section> sections;
  for (u64 index = 1; index < count; ++index) {
    sections.push_back(
        {text_at(names, number_at<u32>(headers, index * kHeaderSize)), content(index)});
  }
  return sections;
}

/// A long name is kept after the symbols, or cut short by Microsoft's linker.
std::vector<Section> coff_sections(Bytes file, u64 table, u64 count, u64 symbols_at,
                                   u64 symbol_size) {
  constexpr u64 kHeaderSize = 40;
  std::vector<Section> sections;
  for (u64 index = 0; index < count; ++index) {
    const Bytes header = slice(file, table + index * kHeaderSize, kHeaderSize);
    std::string_view name = text_at(header.substr(0, 8), 0);
    if (name.starts_with('/')) {
      const u64 names =
          number_at<u32>(file, symbols_at) + number_at<u32>(file, symbols_at + 4) * symbol_size;
      name = text_at(file, names + parse_number<u32>(name.substr(1)).value_or(0));
    }
    const auto offset = number_at<u32>(header, 20);
    sections.push_back({name, offset == 0 ? "" : slice(file, offset, number_at<u32>(header, 16))});
  }
  return sections;
}

}  // namespace

bool is_elf(Bytes file) { return file.starts_with("\177ELF\2\1"); }

bool may_be_object(Bytes start) {
  return is_elf(start) || starts_with_any(start, {"!<arch>\n", "MZ", "\x64\x86", "\x64\xaa",
                                                  Bytes("\0\0\xff\xff", 4)});
}

std::vector<Section> sections_of(Bytes file) {
  if (is_elf(file)) return elf_sections(file);
  if (file.size() < 64) return {};
  if (file.starts_with("MZ")) {
    const u64 signature = number_at<u32>(file, 60);
    if (signature > file.size() || !file.substr(signature).starts_with(Bytes("PE\0\0", 4)))
      return {};
    const u64 header = signature + 4;
    return coff_sections(file, header + 20 + number_at<u16>(file, header + 16),
                         number_at<u16>(file, header + 2), header + 8, 18);
  }
  const auto machine = number_at<u16>(file, 0);
  if ((machine == 0x8664 || machine == 0xaa64) && number_at<u16>(file, 16) == 0) {
    return coff_sections(file, 20, number_at<u16>(file, 2), 8, 18);
  }
  // MSVC's /bigobj form.
  if (file.starts_with(Bytes("\0\0\xff\xff\2\0", 6)) && number_at<u32>(file, 12) == 0xd1baa1c7) {
    return coff_sections(file, 56, number_at<u32>(file, 44), 48, 20);
  }
  return {};
}

std::vector<Section> members_of(Bytes archive) {
  constexpr u64 kHeaderSize = 60;
  const bool thin = archive.starts_with("!<thin>\n");
  std::vector<Section> members;
  Bytes long_names;
  for (u64 at = 8; at + 1 < archive.size(); at += at % 2) {
    const Bytes header = slice(archive, at, kHeaderSize);
    const auto size = parse_number<u64>(trim(header.substr(48, 10)));
    if (!size) throw Damaged("a member of the archive has no size");
    std::string_view name = trim(header.substr(0, 16));
    const auto long_name = name.starts_with('/') ? parse_number<u64>(name.substr(1)) : std::nullopt;
    const bool index = name.starts_with('/') && !long_name;
    const Bytes content = slice(archive, at + kHeaderSize, thin && !index ? 0 : *size);
    at += kHeaderSize + content.size();
    if (name == "//") long_names = content;
    if (index) continue;
    if (long_name) name = text_at(text_at(long_names, *long_name, '\n'), 0);
    if (name.ends_with('/')) name.remove_suffix(1);
    members.push_back({name, content});
  }
  return members;
}

std::vector<std::string_view> entry_symbols(Bytes cubin) {
  constexpr u64 kSymbolSize = 24;
  constexpr std::uint8_t kEntry = 0x10;
  Bytes symbols;
  Bytes names;
  for (const Section& section : sections_of(cubin)) {
    if (section.name == ".symtab") symbols = section.bytes;
    if (section.name == ".strtab") names = section.bytes;
  }
  std::vector<std::string_view> entries;
  for (u64 at = 0; at + kSymbolSize <= symbols.size(); at += kSymbolSize) {
    const bool defined_function =
        number_at<std::uint8_t>(symbols, at + 4) % 16 == 2 && number_at<u16>(symbols, at + 6) != 0;
    if (defined_function && (number_at<std::uint8_t>(symbols, at + 5) & kEntry) != 0) {
      entries.push_back(text_at(names, number_at<u32>(symbols, at)));
    }
  }
  return entries;
}

}  // namespace cukiln::cuda
