// Each part is a line "NAME/z/SIZE" (or "/p/" if plain) and its bytes. The XXH3-128 of them all,
// seeded by the key, ends the entry.
#include "store/entry.h"

#include <xxhash.h>
#include <zstd.h>

#include <array>
#include <memory>

#include "base/error.h"
#include "base/text.h"

namespace cukiln::store {
namespace {

constexpr std::size_t kChecksumSize = sizeof(XXH128_canonical_t);
// Small frames that stand alone need no window. Most of a hit's time goes into fresh pages of
// memory.
constexpr std::size_t kFrameSize = 1 << 16;

std::string checksum(const Digest& key, std::string_view bytes) {
  XXH128_canonical_t sum;
  XXH128_canonicalFromHash(
      &sum, XXH3_128bits_withSeed(bytes.data(), bytes.size(), XXH3_64bits(key.data(), key.size())));
  return {reinterpret_cast<const char*>(sum.digest), kChecksumSize};
}

std::size_t checked(std::size_t result) {
  if (ZSTD_isError(result) != 0) throw Error(fmt("zstd: {}", ZSTD_getErrorName(result)));
  return result;
}

std::string compress(const std::function<void(const Sink&)>& produce) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                     ZSTD_freeCCtx);
  std::string compressed;
  std::string frame(ZSTD_compressBound(kFrameSize), '\0');
  produce([&](std::string_view piece) {
    for (std::size_t at = 0; at < piece.size(); at += kFrameSize) {
      const std::string_view part = piece.substr(at, kFrameSize);
      compressed.append(frame, 0,
                        checked(ZSTD_compressCCtx(context.get(), frame.data(), frame.size(),
                                                  part.data(), part.size(), 1)));
    }
  });
  return compressed;
}

}  // namespace

void EntryWriter::add_part(std::string_view name, bool compressed, std::string_view bytes) {
  bytes_.reserve(bytes_.size() + bytes.size() + 4096);
  bytes_.append(fmt("{}/{}/{}\n", name, compressed ? 'z' : 'p', bytes.size())).append(bytes);
}

EntryWriter& EntryWriter::add_plain(std::string_view name, std::string_view content) {
  add_part(name, false, content);
  return *this;
}

EntryWriter& EntryWriter::add(std::string_view name, std::string_view content) {
  if (content.size() < 256) return add_plain(name, content);
  add_part(name, true, compress([&](const Sink& sink) { sink(content); }));
  return *this;
}

EntryWriter& EntryWriter::add_file(std::string_view name, const fs::path& file) {
  add_part(name, true, compress([&](const Sink& sink) { read_in_pieces(file, sink); }));
  return *this;
}

std::string EntryWriter::finish(const Digest& key) && {
  bytes_ += checksum(key, bytes_);
  return std::move(bytes_);
}

std::optional<Entry> Entry::parse(const Digest& key, std::string bytes) {
  if (bytes.size() < kChecksumSize) return std::nullopt;
  const std::string_view body(bytes.data(), bytes.size() - kChecksumSize);
  if (!bytes.ends_with(checksum(key, body))) return std::nullopt;
  Entry entry;
  for (std::size_t at = 0; at < body.size();) {
    const std::size_t end = body.find('\n', at);
    if (end == std::string_view::npos) return std::nullopt;
    const Strings fields = split(body.substr(at, end - at), '/');
    const auto size = fields.size() == 3 ? parse_number<std::size_t>(fields[2]) : std::nullopt;
    if (!size || *size > body.size() - end - 1) return std::nullopt;
    entry.parts_[fields[0]] = {.offset = end + 1, .size = *size, .compressed = fields[1] == "z"};
    at = end + 1 + *size;
  }
  entry.bytes_ = std::move(bytes);
  return entry;
}

void Entry::read(const Part& part, const Sink& sink) const {
  const std::string_view stored = bytes().substr(part.offset, part.size);
  if (!part.compressed) {
    sink(stored);
    return;
  }
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                     ZSTD_freeDCtx);
  std::array<char, kFrameSize> buffer;
  for (std::string_view rest = stored; !rest.empty();) {
    const std::size_t size = checked(ZSTD_findFrameCompressedSize(rest.data(), rest.size()));
    sink({buffer.data(), checked(ZSTD_decompressDCtx(context.get(), buffer.data(), buffer.size(),
                                                     rest.data(), size))});
    rest.remove_prefix(size);
  }
}

std::string Entry::text(std::string_view name) const {
  std::string content;
  if (const auto part = parts_.find(name); part != parts_.end()) {
    content.reserve(part->second.size * (part->second.compressed ? 4 : 1));
    read(part->second, [&](std::string_view piece) { content += piece; });
  }
  return content;
}

void Entry::extract(std::string_view name, const fs::path& file) const {
  const auto part = parts_.find(name);
  if (part == parts_.end()) throw Error(fmt("a cache entry has no `{}`", name));
  // Renaming over a file makes ext4 write the new one out at once.
  fs::remove(file);
  replace_in_pieces(file, [&](const Sink& sink) { read(part->second, sink); });
}

}  // namespace cukiln::store
