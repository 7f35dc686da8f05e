#include "build/zip.h"

#include <zlib.h>

#include <algorithm>
#include <memory>

#include "base/error.h"
#include "base/text.h"
#include "platform/interrupt.h"

namespace cukiln::build {
namespace {

constexpr std::uint64_t kLarge = 0xFFFFFFFF;  ///< Says that the real value is in a zip64 field.
constexpr auto kLimits = "a merged wheel holds at most 4 GiB and 65,534 files";
constexpr std::uint16_t kStored = 0;
constexpr std::uint16_t kDeflated = 8;
constexpr std::uint64_t kLargestText = 64 << 20;
constexpr std::size_t kPiece = 1 << 18;

class Input {
 public:
  explicit Input(const fs::path& path) : path_(path), in_(path, std::ios::binary) {
    if (!in_ || !fs::is_regular_file(path)) throw_errno("read " + path.string());
  }

  [[noreturn]] void fail() const { throw Error(path_.string() + " is damaged, or not a wheel"); }

  std::string bytes(std::uint64_t offset, std::uint64_t size) {
    if (size > fs::file_size(path_)) fail();
    std::string text(size, '\0');
    in_.seekg(static_cast<std::streamoff>(offset));
    if (!in_.read(text.data(), static_cast<std::streamsize>(size))) fail();
    return text;
  }

  /// A little-endian field.
  [[nodiscard]] std::uint64_t number(std::string_view bytes, std::size_t at,
                                     std::size_t size) const {
    if (at + size > bytes.size()) fail();
    std::uint64_t value = 0;
    while (size-- > 0) value = value << 8 | static_cast<unsigned char>(bytes[at + size]);
    return value;
  }

  void read_packed(const ZipMember& member, const Sink& sink) {
    const std::string header = bytes(member.offset, 30);
    if (!header.starts_with("PK\3\4")) fail();
    const std::uint64_t start = member.offset + 30 + number(header, 26, 2) + number(header, 28, 2);
    for (std::uint64_t done = 0; done < member.packed_size; done += kPiece) {
      platform::throw_if_interrupted();
      sink(bytes(start + done, std::min<std::uint64_t>(kPiece, member.packed_size - done)));
    }
  }

 private:
  fs::path path_;
  std::ifstream in_;
};

std::string field(std::uint64_t value, std::size_t size) {
  std::string bytes;
  for (; size > 0; --size, value >>= 8) bytes += static_cast<char>(value & 0xFF);
  return bytes;
}

std::uint32_t checksum(std::uint32_t before, std::string_view bytes) {
  return crc32_z(before, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

}  // namespace

void ZipMember::read(const Sink& sink) const {
  Input input(archive);
  std::uint32_t seen_crc = 0;
  std::uint64_t seen_size = 0;
  const auto take = [&](std::string_view piece) {
    seen_size += piece.size();
    if (seen_size > size) input.fail();
    seen_crc = checksum(seen_crc, piece);
    sink(piece);
  };
  z_stream stream{};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> release(&stream, inflateEnd);
  std::string buffer(std::min<std::uint64_t>(size + 1, kPiece), '\0');
  input.read_packed(*this, [&](std::string_view piece) {
    if (method == kStored) return take(piece);
    stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(piece.data()));
    stream.avail_in = piece.size();
    do {
      stream.next_out = reinterpret_cast<Bytef*>(buffer.data());
      stream.avail_out = buffer.size();
      const int status = inflate(&stream, Z_NO_FLUSH);
      if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) input.fail();
      take({buffer.data(), buffer.size() - stream.avail_out});
    } while (stream.avail_out == 0);
  });
  if (seen_crc != crc || seen_size != size) input.fail();
}

std::string ZipMember::text() const {
  if (size > kLargestText) {
    throw Error(fmt("`{}` in {} is over {}", name, archive.string(), format_size(kLargestText)));
  }
  std::string content;
  read([&](std::string_view piece) { content += piece; });
  return content;
}

std::vector<ZipMember> list_zip(const fs::path& archive) {
  Input input(archive);
  const std::uint64_t size = fs::file_size(archive);
  const std::uint64_t tail_size = std::min<std::uint64_t>(size, 66000);
  const std::string tail = input.bytes(size - tail_size, tail_size);
  const std::size_t end = tail.rfind("PK\5\6");
  if (end == std::string::npos) input.fail();
  if (input.number(tail, end + 16, 4) == kLarge || input.number(tail, end + 10, 2) == 0xFFFF) {
    throw Error(fmt("{} is too large: {}", archive.string(), kLimits));
  }
  const std::string directory =
      input.bytes(input.number(tail, end + 16, 4), input.number(tail, end + 12, 4));

  std::vector<ZipMember> members;
  std::uint64_t packed = 0;
  for (std::string_view rest = directory; !rest.empty();) {
    const auto number = [&](std::size_t at, std::size_t bytes) {
      return input.number(rest, at, bytes);
    };
    const std::size_t extra = 46 + number(28, 2);
    const std::size_t comment = extra + number(30, 2);
    if (!rest.starts_with("PK\1\2") || comment + number(32, 2) > rest.size()) input.fail();
    ZipMember member{.archive = archive,
                     .name = std::string(rest.substr(46, extra - 46)),
                     .offset = number(42, 4),
                     .packed_size = number(20, 4),
                     .size = number(24, 4),
                     .crc = static_cast<std::uint32_t>(number(16, 4)),
                     .attributes = static_cast<std::uint32_t>(number(38, 4)),
                     .method = static_cast<std::uint16_t>(number(10, 2))};
    for (std::size_t at = extra; at + 4 <= comment; at += 4 + number(at + 2, 2)) {
      std::size_t next = at + 4;
      for (std::uint64_t* value : {&member.size, &member.packed_size, &member.offset}) {
        if (number(at, 2) == 1 && *value == kLarge)
          *value = number(std::exchange(next, next + 8), 8);
      }
    }
    if (member.method != kStored && member.method != kDeflated) input.fail();
    // Files that share their bytes, or claim too many, are how a small archive fills a disk.
    packed += member.packed_size;
    if (member.packed_size > size || packed > size) input.fail();
    if (member.size >= kLarge) throw Error(fmt("`{}` is too large: {}", member.name, kLimits));
    if (!member.name.ends_with('/')) members.push_back(std::move(member));
    rest.remove_prefix(comment + number(32, 2));
  }
  return members;
}

ZipWriter::ZipWriter(const fs::path& path) : path_(path), out_(path, std::ios::binary) {
  if (!out_) throw_errno("write " + path.string());
}

void ZipWriter::begin(const ZipMember& member, const std::string& name) {
  const auto offset = static_cast<std::uint64_t>(out_.tellp());
  if (!out_) throw_errno("write " + path_.string());
  if (++count_ >= 0xFFFF || member.size >= kLarge ||
      offset + member.packed_size + name.size() + 30 >= kLarge) {
    throw Error(kLimits);
  }
  // The version needed, the flag for UTF-8 names, the method, and midnight on 1980-01-01.
  const std::string common = field(20, 2) + field(0x800, 2) + field(member.method, 2) +
                             field(0, 2) + field(0x21, 2) + field(member.crc, 4) +
                             field(member.packed_size, 4) + field(member.size, 4) +
                             field(name.size(), 2) + field(0, 2);
  out_ << "PK\3\4" << common << name;
  directory_ += "PK\1\2" + field(0x314, 2) + common + field(0, 6) + field(member.attributes, 4) +
                field(offset, 4) + name;
}

void ZipWriter::copy(const ZipMember& member, const std::string& name) {
  begin(member, name);
  Input(member.archive).read_packed(member, [&](std::string_view piece) { out_ << piece; });
}

void ZipWriter::add(const std::string& name, std::string_view content) {
  begin({.packed_size = content.size(),
         .size = content.size(),
         .crc = checksum(0, content),
         .attributes = 0100644U << 16},
        name);
  out_ << content;
}

void ZipWriter::finish() {
  const auto start = static_cast<std::uint64_t>(out_.tellp());
  out_ << directory_ << "PK\5\6" << field(0, 4) << field(count_, 2) << field(count_, 2)
       << field(directory_.size(), 4) << field(start, 4) << field(0, 2);
  out_.close();
  if (!out_) throw_errno("write " + path_.string());
}

}  // namespace cukiln::build
