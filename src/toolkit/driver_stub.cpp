#include "toolkit/driver_stub.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "cuda/object_file.h"
#include "platform/mapped_file.h"

namespace cukiln::toolkit {
namespace {

using namespace std::string_view_literals;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;

constexpr u16 kMachineArm = 183;
/// "Return 34".
constexpr std::string_view kArmCode = "\x40\x04\x80\x52\xc0\x03\x5f\xd6"sv;
constexpr std::string_view kX86Code = "\xb8\x22\0\0\0\xc3\xcc\xcc"sv;
/// The largest page size.
constexpr u64 kPage = 0x10000;

/// Appends each as a little-endian field of one type.
template <class Field>
void put(std::string& bytes, std::initializer_list<u64> values) {
  for (const u64 value : values) bytes.append(reinterpret_cast<const char*>(&value), sizeof(Field));
}

bool is_word_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

}  // namespace

std::set<std::string> driver_functions(const fs::path& include) {
  std::set<std::string> names;
  for (const char* header : {"cuda.h", "cudaEGL.h", "cudaGL.h", "cudaProfiler.h", "cudaVDPAU.h"}) {
    const std::string text = read_if_present(include / header).value_or("");
    for (std::size_t at = 1; (at = text.find("cu", at)) != std::string::npos; at += 2) {
      const std::string_view before = std::string_view(text).substr(0, at);
      if (is_word_letter(before.back()) || text[at + 2] < 'A' || text[at + 2] > 'Z') continue;
      const auto start = text.begin() + static_cast<std::ptrdiff_t>(at);
      const std::string name(start, std::find_if_not(start, text.end(), is_word_letter));
      names.insert(name);
      // Macros add these for a default stream per thread.
      if (!before.ends_with("_PTDS(") && !before.ends_with("_PTSZ(")) continue;
      const std::string suffix = lowercase(before.substr(at - 6, 5));
      names.insert({name + suffix, name.substr(0, name.find("_v")) + suffix});
    }
  }
  return names;
}

std::string driver_stub(const std::set<std::string>& functions, const fs::path& like) {
  const u16 machine = cuda::number_at<u16>(platform::MappedFile(like).bytes(), 18);
  constexpr u64 kSegments = 4;
  constexpr u64 kText = 64 + kSegments * 56;
  constexpr u64 kSymbols = kText + kX86Code.size();
  std::string strings("\0libcuda.so.1\0.text\0.dynsym\0.dynamic\0.hash\0.dynstr\0"sv);
  std::string symbols(24, '\0');
  // One bucket, whose chain leads from the last symbol down to the first.
  std::string hash;
  put<u32>(hash, {1, functions.size() + 1, functions.size(), 0});
  for (u64 previous = 0; const std::string& name : functions) {
    put<u32>(symbols, {strings.size()});
    put<u16>(symbols, {0x12, 1});  // A global function, in the first section.
    put<u64>(symbols, {kText, kX86Code.size()});
    put<u32>(hash, {previous++});
    strings.append(name.c_str(), name.size() + 1);
  }
  constexpr u64 kDynamicSize = u64{7} * 16;
  const u64 dynamic_at = kSymbols + symbols.size();
  const u64 hash_at = dynamic_at + kDynamicSize;
  const u64 strings_at = hash_at + hash.size();
  strings.resize(strings.size() + 8 - (strings_at + strings.size()) % 8);
  const u64 end = strings_at + strings.size();

  std::string file("\177ELF\2\1\1\0\0\0\0\0\0\0\0\0"sv);
  put<u16>(file, {3, machine, 1, 0});
  put<u64>(file, {0, 64, end});
  put<u16>(file, {0, 0, 64, 56, kSegments, 64, 6, 5});
  const auto segment = [&](u64 type, u64 access, u64 at, u64 address, u64 size, u64 alignment) {
    put<u32>(file, {type, access});
    put<u64>(file, {at, address, address, size, size, alignment});
  };
  const u64 dynamic_address = dynamic_at + (end / kPage + 1) * kPage;
  segment(1, 5, 0, 0, end, kPage);
  segment(1, 6, dynamic_at, dynamic_address, kDynamicSize, kPage);
  segment(2, 6, dynamic_at, dynamic_address, kDynamicSize, 8);
  segment(0x6474e551, 6, 0, 0, 0, 16);  // The stack is not executable.
  file.append(machine == kMachineArm ? kArmCode : kX86Code).append(symbols);
  // DT_SONAME, DT_HASH, DT_STRTAB, DT_SYMTAB, DT_STRSZ, DT_SYMENT and DT_NULL.
  put<u64>(file, {14, 1, 4, hash_at, 5, strings_at, 6, kSymbols, 10, strings.size(), 11, 24, 0, 0});
  file.append(hash).append(strings).append(64, '\0');
  const auto section = [&](std::string_view name, u64 type, u64 flags, u64 at, u64 size, u64 link,
                           u64 entry_size) {
    put<u32>(file, {strings.find(name), type});
    put<u64>(file, {flags, at == dynamic_at ? dynamic_address : at, at, size});
    put<u32>(file, {link, at == kSymbols ? 1U : 0U});
    put<u64>(file, {4, entry_size});
  };
  section(".text", 1, 6, kText, kX86Code.size(), 0, 0);
  section(".dynsym", 11, 2, kSymbols, symbols.size(), 5, 24);
  section(".dynamic", 6, 3, dynamic_at, kDynamicSize, 5, 16);
  section(".hash", 5, 2, hash_at, hash.size(), 2, 4);
  section(".dynstr", 3, 2, strings_at, strings.size(), 0, 0);
  return file;
}

}  // namespace cukiln::toolkit
