#include <vector>

#include "base/error.h"
#include "bundle/linkage.h"
#include "bundle/read_at.h"

namespace cukiln::bundle {
namespace {

constexpr std::uint16_t kMachineCuda = 190;
constexpr std::uint32_t kLoad = 1;
constexpr std::uint32_t kDynamic = 2;
constexpr std::uint32_t kInterpreter = 3;
constexpr std::uint64_t kNeeded = 1;
constexpr std::uint64_t kStrings = 5;
constexpr std::uint64_t kRpath = 15;
constexpr std::uint64_t kRunpath = 29;
constexpr std::uint64_t kVersionNeeds = 0x6FFFFFFE;

struct Segment {
  std::uint32_t type, flags;
  std::uint64_t offset, address, physical_address, size, memory_size, alignment;
};

struct Entry {
  std::uint64_t tag, value;
};

struct VersionNeed {
  std::uint16_t revision, count;
  std::uint32_t file, first, next;
};

struct Version {
  std::uint32_t hash, flags, name, next;
};

}  // namespace

std::optional<Linkage> read_elf_linkage(const fs::path& file) {
  std::ifstream in(file, std::ios::binary);
  if (read_at<std::uint32_t>(in, 0) != 0x464C457F || read_at<std::uint16_t>(in, 4) != 0x0102) {
    return std::nullopt;
  }
  Linkage linkage{.cubin = read_at<std::uint16_t>(in, 18) == kMachineCuda};
  const auto table = read_at<std::uint64_t>(in, 32);
  std::vector<Segment> segments(read_at<std::uint16_t>(in, 56));
  std::vector<std::pair<std::uint64_t, Entry>> entries;
  for (std::size_t i = 0; i < segments.size(); ++i) {
    const Segment& segment = segments[i] = read_at<Segment>(in, table + i * sizeof(Segment));
    linkage.program = linkage.program || segment.type == kInterpreter;
    for (std::uint64_t at = 0; segment.type == kDynamic && at < segment.size; at += sizeof(Entry)) {
      const auto entry = read_at<Entry>(in, segment.offset + at);
      if (entry.tag == 0) break;
      entries.emplace_back(segment.offset + at, entry);
    }
  }

  // Where the table is that a tag points to; 0 if there is none.
  const auto table_of = [&](std::uint64_t tag) -> std::uint64_t {
    for (const auto& [offset, entry] : entries) {
      for (const Segment& segment : segments) {
        const std::uint64_t inside = entry.value - segment.address;
        if (entry.tag == tag && segment.type == kLoad && inside < segment.size) {
          return segment.offset + inside;
        }
      }
    }
    return 0;
  };
  const std::uint64_t strings = table_of(kStrings);
  bool has_runpath = false;
  for (const auto& [offset, entry] : entries) {
    if (entry.tag == kNeeded) linkage.needed.push_back(text_at(in, strings + entry.value));
    if (entry.tag != kRunpath && (entry.tag != kRpath || has_runpath)) continue;
    has_runpath = entry.tag == kRunpath;
    linkage.search = split(text_at(in, strings + entry.value), ':');
    linkage.rpath_tag = has_runpath ? std::nullopt : std::optional(offset);
  }
  for (std::uint64_t at = table_of(kVersionNeeds); at != 0;) {
    const auto library = read_at<VersionNeed>(in, at);
    std::uint64_t item = at + library.first;
    for (int i = 0; i < library.count; ++i) {
      const auto version = read_at<Version>(in, item);
      linkage.versions.push_back(text_at(in, strings + version.name));
      item += version.next;
    }
    at = library.next == 0 ? 0 : at + library.next;
  }
  return in ? std::optional(linkage) : std::nullopt;
}

void demote_rpath(const fs::path& file, std::uint64_t tag) {
  std::fstream stream(file, std::ios::binary | std::ios::in | std::ios::out);
  stream.seekp(static_cast<std::streamoff>(tag)).put(static_cast<char>(kRunpath)).flush();
  if (!stream) throw_errno("write " + file.string());
}

}  // namespace cukiln::bundle
