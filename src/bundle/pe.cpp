#include <vector>

#include "bundle/linkage.h"
#include "bundle/read_at.h"

namespace cukiln::bundle {
namespace {

constexpr std::uint16_t kIsLibrary = 0x2000;
constexpr std::size_t kMostImports = 4096;

struct Section {
  char name[8];
  std::uint32_t memory_size, address, size, offset, unused[4];
};

/// A list of the DLLs that a file loads: at its start, or at the first call.
struct ImportTable {
  std::uint32_t directory, record_size, name_field;
};
constexpr ImportTable kTables[] = {{1, 20, 12}, {13, 32, 4}};

}  // namespace

std::optional<Linkage> read_pe_linkage(const fs::path& file) {
  std::ifstream in(file, std::ios::binary);
  if (read_at<std::uint16_t>(in, 0) != 0x5A4D) return std::nullopt;
  const std::uint64_t header = read_at<std::uint32_t>(in, 60);
  const std::uint64_t optional = header + 24;
  if (read_at<std::uint32_t>(in, header) != 0x4550 || read_at<std::uint16_t>(in, optional) != 0x20B)
    return std::nullopt;
  std::vector<Section> sections(read_at<std::uint16_t>(in, header + 6));
  const std::uint64_t section_table = optional + read_at<std::uint16_t>(in, header + 20);
  for (std::size_t i = 0; i < sections.size(); ++i)
    sections[i] = read_at<Section>(in, section_table + i * sizeof(Section));
  // 0 for an address that is not in the file.
  const auto offset_of = [&](std::uint32_t address) -> std::uint64_t {
    for (const Section& section : sections) {
      if (address - section.address < section.size)
        return std::uint64_t{section.offset} + (address - section.address);
    }
    return 0;
  };

  Linkage linkage{.program = (read_at<std::uint16_t>(in, header + 22) & kIsLibrary) == 0};
  for (const ImportTable& table : kTables) {
    if (table.directory >= read_at<std::uint32_t>(in, optional + 108)) continue;
    std::uint64_t at = offset_of(read_at<std::uint32_t>(in, optional + 112 + 8 * table.directory));
    for (; at != 0 && linkage.needed.size() < kMostImports; at += table.record_size) {
      const std::uint64_t name = offset_of(read_at<std::uint32_t>(in, at + table.name_field));
      if (name == 0) break;
      linkage.needed.push_back(lowercase(text_at(in, name)));
    }
  }
  return in ? std::optional(linkage) : std::nullopt;
}

}  // namespace cukiln::bundle
