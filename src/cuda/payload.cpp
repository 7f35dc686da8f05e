#include "cuda/payload.h"

#include <zstd.h>

#include <algorithm>
#include <ranges>

namespace cukiln::cuda {
namespace {

/// A raw LZ4 block. The library that reads these is not to be had as a static archive everywhere.
std::string unpack_lz4(Bytes in, std::size_t size) {
  std::string out;
  out.reserve(size);
  std::size_t at = 0;
  const auto length = [&](std::size_t start) {
    for (std::uint8_t more = start == 15 ? 255 : 0; more == 255;) {
      more = number_at<std::uint8_t>(in, at++);
      start += more;
    }
    return start;
  };
  while (out.size() < size) {
    const auto token = number_at<std::uint8_t>(in, at++);
    const std::size_t literals = length(token >> 4);
    out += slice(in, at, literals);
    at += literals;
    if (out.size() >= size) break;
    const std::size_t distance = number_at<std::uint16_t>(in, at);
    at += 2;
    if (distance == 0 || distance > out.size()) throw Damaged("an LZ4 image is not valid");
    // A match may run into the bytes that it makes.
    for (std::size_t left = length(token & 15) + 4; left > 0;) {
      const std::size_t step = std::min(left, distance);
      out.append(out, out.size() - distance, step);
      left -= step;
    }
  }
  return out;
}

std::string unpack(const Payload& payload) {
  if (payload.compression == Image::Compression::kNone) return std::string(payload.stored);
  const bool lz4 = payload.compression == Image::Compression::kLz4;
  const std::uint64_t best_ratio = lz4 ? 256 : 32'768;  // That each format can reach.
  if (payload.size > std::min<std::uint64_t>(best_ratio * payload.stored.size(), UINT32_MAX))
    throw Damaged("an image claims more bytes than it can hold");
  if (lz4) return unpack_lz4(payload.stored, payload.size);
  // Not filled first, so a damaged size costs no memory.
  std::string out;
  bool valid = false;
  out.resize_and_overwrite(payload.size, [&](char* start, std::size_t /*room*/) {
    const std::size_t size =
        ZSTD_decompress(start, payload.size, payload.stored.data(), payload.stored.size());
    valid = ZSTD_isError(size) == 0;
    return valid ? size : 0;
  });
  if (!valid) throw Damaged("a zstd image is not valid");
  return out;
}

}  // namespace

std::string start_of(const Payload& payload, std::size_t size) {
  if (payload.compression == Image::Compression::kZstd) return "";
  if (payload.compression == Image::Compression::kNone) {
    return std::string(payload.stored.substr(0, size));
  }
  return unpack_lz4(payload.stored, std::min<std::uint64_t>(size, payload.size));
}

Strings kernels_in(const Payload& payload) {
  if (payload.kind == Image::Kind::kLto) return {};
  const std::string code = unpack(payload);
  if (payload.kind == Image::Kind::kCubin) return entry_symbols(code) | std::ranges::to<Strings>();
  Strings names;
  for (const std::string_view line : lines(code)) {
    constexpr std::string_view kEntry = ".entry ";
    const std::size_t at = line.find(kEntry);
    if (at == std::string_view::npos || !line.starts_with('.') || line.starts_with(".extern")) {
      continue;
    }
    const std::string_view rest = trim(line.substr(at + kEntry.size()));
    names.emplace_back(rest.substr(0, rest.find_first_of("( ")));
  }
  return names;
}

bool is_empty(const Payload& payload) {
  // Only what is as small as an empty image is looked into, so listing stays fast.
  if (payload.kind == Image::Kind::kLto || payload.size > 4096) return false;
  const std::string code = unpack(payload);
  if (payload.kind == Image::Kind::kPtx) {
    return std::ranges::none_of(std::array{".entry", ".func", ".global", ".const"},
                                [&](const char* word) { return code.contains(word); });
  }
  return is_elf(code) && std::ranges::none_of(sections_of(code), [](const Section& section) {
           return section.name.starts_with(".text") || section.name.starts_with(".nv.global") ||
                  section.name.starts_with(".nv.constant");
         });
}

}  // namespace cukiln::cuda
