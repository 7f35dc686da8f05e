// NVIDIA does not document the format. A fatbin is a 16-byte header and entries back to back; each
// entry is a header, read by read_entry, and a padded payload.
#include "cuda/fatbin.h"

#include <algorithm>
#include <fstream>
#include <set>

#include "base/archive.h"
#include "cuda/nvidia_libraries.h"
#include "cuda/object_file.h"
#include "cuda/payload.h"
#include "platform/mapped_file.h"

namespace cukiln::cuda {
namespace {

using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;

constexpr Bytes kMagic{"\x50\xed\x55\xba\1\0\x10\0", 8};
constexpr u16 kMachineCuda = 190;

/// Its payloads point into the file, and last as long as the visit.
struct Found {
  Fatbin fatbin;
  std::vector<Payload> payloads;
};
using Visitor = std::function<void(std::vector<Found>&)>;

/// Cubins of ELF ABI 8 come from CUDA 13, or from 12.8 for the GPUs that were new then. Older ones
/// have their toolkit's version in the place of ELF's: 128 for CUDA 12.8.
int major_of_cubin(int abi, Arch arch, const Payload& cubin) {
  if (abi >= 8) return arch.number < 100 ? 13 : 12;
  const std::string header = start_of(cubin, 24);
  const u32 major = header.size() < 24 ? 0 : number_at<u32>(header, 20) / 10;
  return major == 11 || major == 12 ? static_cast<int>(major) : 0;
}

void read_entry(Bytes header, Bytes payload, Found& found) {
  using enum Image::Kind;
  using enum Image::Compression;
  const auto kind = number_at<u16>(header, 0);
  if (kind != 1 && kind != 2 && kind != 8) return;
  const auto flags = number_at<u64>(header, 40);
  const char suffix = (flags & 0x100000) != 0 ? 'a' : (flags & 0x200000) != 0 ? 'f' : '\0';
  Image image{.kind = kind == 1   ? kPtx
                      : kind == 2 ? kCubin
                                  : kLto,
              .arch = {number_at<std::int32_t>(header, 28), suffix},
              .compression = (flags & 0x8000) != 0   ? kZstd
                             : (flags & 0x2000) != 0 ? kLz4
                                                     : kNone,
              .size = payload.size()};
  const int minor = number_at<u16>(header, 24);
  const int major = number_at<u16>(header, 26);
  if (image.kind == kPtx) {
    image.ptx_isa = major * 10 + minor;
    image.cuda_major = major + 4;
  }
  if (image.compression == kNone) {
    found.payloads.push_back({image.kind, kNone, payload, payload.size()});
  } else {
    found.payloads.push_back({image.kind, image.compression,
                              payload.substr(0, number_at<u32>(header, 16)),
                              number_at<u64>(header, 56)});
  }
  if (image.kind == kCubin) {
    image.cuda_major = major_of_cubin(minor, image.arch, found.payloads.back());
  }
  found.fatbin.images.push_back(image);
}

/// A section holds many fatbins, with padding between them.
void read_section(Bytes section, const Fatbin& model, std::vector<Found>& all) {
  for (std::size_t at = 0; (at = section.find(kMagic, at)) != Bytes::npos;) {
    const Bytes entries = slice(section, at + 16, number_at<u64>(section, at + 8));
    at += 16 + entries.size();
    Found found{model};
    for (u64 entry = 0; entry < entries.size();) {
      const Bytes header = slice(entries, entry, number_at<u32>(entries, entry + 4));
      const Bytes payload = slice(entries, entry + header.size(), number_at<u64>(header, 8));
      read_entry(header, payload, found);
      entry += header.size() + payload.size();
    }
    if (found.payloads.empty()) continue;
    // One compiler made them all, and its PTX tells most about which.
    const int major = std::ranges::max(found.fatbin.images, {}, &Image::cuda_major).cuda_major;
    for (Image& image : found.fatbin.images) image.cuda_major = major;
    all.push_back(std::move(found));
  }
}

Found read_cubin(Bytes file, const std::string& member) {
  const int abi = number_at<std::uint8_t>(file, 8);
  const auto flags = number_at<u32>(file, 48);
  Arch arch{static_cast<int>((abi < 8 ? flags : flags >> 8) & 0xff)};
  if ((flags & (abi < 8 ? 0x800 : 0x8)) != 0) arch.suffix = 'a';
  // CUDA 13 moved that mark to the first attribute of a section.
  for (const Section& section : sections_of(file)) {
    if (section.name == ".nv.compat" && section.bytes.starts_with("\2\x09\1")) arch.suffix = 'a';
  }
  const Payload payload{Image::Kind::kCubin, Image::Compression::kNone, file, file.size()};
  const Image image{
      .arch = arch, .cuda_major = major_of_cubin(abi, arch, payload), .size = file.size()};
  return {{.member = member, .images = {image}}, {payload}};
}

void read_object(Bytes file, const std::string& member, std::vector<Found>& all) {
  if (file.starts_with(kMagic)) return read_section(file, {.member = member}, all);
  if (is_elf(file) && number_at<u16>(file, 18) == kMachineCuda) {
    return all.push_back(read_cubin(file, member));
  }
  const std::vector<Section> sections = sections_of(file);
  // A program may have been stripped of its section table.
  if (sections.empty() && is_elf(file)) return read_section(file, {.member = member}, all);
  for (const Section& section : sections) {
    // PE files cut names to eight characters.
    const bool relocatable = section.name.starts_with("__nv_rel");
    if (relocatable || section.name.starts_with(".nv_fatb")) {
      read_section(section.bytes, {.member = member, .relocatable = relocatable}, all);
    }
  }
}

/// Marks the fatbins of NVIDIA's libraries that were linked into a program or another library.
void mark_static_libraries(Bytes file, std::vector<Found>& all) {
  if (all.size() < 2) return;
  for (const StaticLibrary& library : static_libraries()) {
    if (std::ranges::none_of(sections_of(file), [&](const Section& section) {
          return section.name == ".rodata" && section.bytes.contains(library.sign);
        })) {
      continue;
    }
    const auto is_its = [&](const Found& found) {
      return std::ranges::any_of(kernels_in(found.payloads.front()), [&](const std::string& name) {
        return library.kernels.found_in(name);
      });
    };
    const auto first = std::ranges::find_if(all, is_its);
    const auto last = std::find_if(all.rbegin(), std::make_reverse_iterator(first), is_its).base();
    for (Found& found : std::ranges::subrange(first, last))
      found.fatbin.selected_at_run_time |= library.owns_all_between || is_its(found);
  }
}

/// Gives the visitor the fatbins of one program, library or object.
void visit_binary(Bytes file, const fs::path& name, const std::string& member,
                  const Visitor& visit) {
  std::vector<Found> all;
  if (file.starts_with("!<arch>\n")) {
    for (const Section& object : members_of(file)) {
      read_object(object.bytes, fmt("{}({})", member, object.name), all);
    }
  } else {
    read_object(file, member, all);
    if (!is_nvidia_library(name)) mark_static_libraries(file, all);
  }
  if (is_nvidia_library(name)) {
    for (Found& found : all) found.fatbin.selected_at_run_time = true;
  }
  visit(all);
}

bool is_packed(Bytes file) {
  return std::ranges::any_of(std::array{"PK\3\4", "\x28\xb5\x2f\xfd", "\x1f\x8b\x08", "\3757zXZ"},
                             [&](const char* magic) { return file.starts_with(magic); }) ||
         (file.size() > 512 && file.substr(257).starts_with("ustar"));
}

/// Members can be gigabytes long, so one goes to a file, and only if it can hold GPU code.
bool unpack_member(const Member& member, const fs::path& copy, bool whatever_it_is) {
  std::ofstream out;
  bool first = true;
  member.stream([&](Bytes piece) {
    if (std::exchange(first, false) &&
        (whatever_it_is || piece.starts_with(kMagic) || may_be_object(piece))) {
      out.open(copy, std::ios::binary);
      if (!out) throw_errno("write " + copy.string());
    }
    if (out.is_open() && !(out << piece).flush()) throw_errno("write " + copy.string());
  });
  return out.is_open();
}

void visit_file(const fs::path& path, const std::string& prefix, const Visitor& visit) {
  const platform::MappedFile file(path);
  if (file.bytes().starts_with("!<thin>\n")) {
    for (const Section& object : members_of(file.bytes())) {
      const platform::MappedFile content(path.parent_path() / object.name);
      visit_binary(content.bytes(), path, fmt("({})", object.name), visit);
    }
    return;
  }
  if (!is_packed(file.bytes())) {
    // libcudnn_ops.so is a link to a name with a version.
    const fs::path name = is_nvidia_library(path) ? path : fs::weakly_canonical(path);
    return visit_binary(file.bytes(), name, prefix, visit);
  }
  const TempDir folder;
  const fs::path copy = folder.path() / "member";
  visit_archive(path, [&](const Member& member) {
    const bool wheel = prefix.empty() && member.name.ends_with(".whl");
    if (!unpack_member(member, copy, wheel)) return true;
    if (wheel) {
      visit_file(copy, member.name, visit);
    } else {
      visit_binary(platform::MappedFile(copy).bytes(), member.name,
                   prefix.empty() ? member.name : prefix + "/" + member.name, visit);
    }
    fs::remove(copy);
    return true;
  });
}

void visit_fatbins(const fs::path& path, const Visitor& visit) {
  try {
    visit_file(path, "", visit);
  } catch (const Damaged& damage) {
    throw Error({.message = path.string() + " is damaged", .cause = damage.what()});
  }
}

/// Nothing in a header tells the output of a device link, but it repeats its inputs' kernels.
void mark_device_links(std::vector<Found>& all) {
  if (std::ranges::none_of(all, [](const Found& found) { return found.fatbin.relocatable; }))
    return;
  std::set<std::string> inputs;
  for (const Found& found : all) {
    if (!found.fatbin.relocatable) continue;
    const auto readable = std::ranges::find_if(
        found.payloads, [](const Payload& one) { return one.kind != Image::Kind::kLto; });
    if (readable != found.payloads.end()) inputs.insert_range(kernels_in(*readable));
  }
  for (Found& found : all) {
    if (found.fatbin.relocatable || found.fatbin.empty) continue;
    const Strings kernels = kernels_in(found.payloads.front());
    found.fatbin.device_linked = !kernels.empty() && std::ranges::all_of(kernels, [&](auto& name) {
      return inputs.contains(name);
    });
  }
}

}  // namespace

std::string_view kind_name(Image::Kind kind) {
  constexpr std::string_view kNames[] = {"cubin", "ptx", "lto"};
  return kNames[static_cast<int>(kind)];
}

std::vector<Fatbin> read_fatbins(const fs::path& file) {
  std::vector<Fatbin> fatbins;
  visit_fatbins(file, [&](std::vector<Found>& all) {
    for (Found& found : all) found.fatbin.empty = std::ranges::all_of(found.payloads, is_empty);
    mark_device_links(all);
    for (Found& found : all) fatbins.push_back(std::move(found.fatbin));
  });
  return fatbins;
}

Strings kernel_names(const fs::path& file) {
  std::set<std::string> names;
  visit_fatbins(file, [&](const std::vector<Found>& all) {
    for (const Found& found : all) {
      for (const Payload& payload : found.payloads) names.insert_range(kernels_in(payload));
    }
  });
  return {names.begin(), names.end()};
}

}  // namespace cukiln::cuda
