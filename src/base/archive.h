// Reading tar (plain, gzip, bzip2, xz or zstd) and zip archives, and writing tar.zst.
#pragma once
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/files.h"

namespace cukiln {

/// Gives the next piece of a stream, valid until the next call; an empty piece at the end.
using Source = std::function<std::string_view()>;

struct Extraction {
  fs::path folder;        ///< Made if missing. Files that are in the way are replaced.
  std::size_t strip = 0;  ///< Leading parts to drop from each name, as tar's --strip-components.
  std::function<bool(const fs::path&)> wanted;  ///< Sees the stripped name; by default, all are.
  /// Sees the bytes unpacked so far, before the last of them are written, and may throw.
  std::function<void(std::uint64_t)> on_growth;
};

/// Keeps links and permissions, except that the owner may always read and write. Throws at a
/// member that would land outside the folder, by its name or through a link.
void extract_archive(const fs::path& archive, const Extraction& extraction);
/// Pulls `source` to its end, so that a checksum taken on the way covers all of it. `name` is for
/// errors. A zip keeps its permissions at its end, so they are lost when it is read this way.
void extract_archive(const Source& source, const std::string& name, const Extraction& extraction);

struct Member {
  std::string name;
  /// Its content, up to 1 GiB. Call this or `stream` at most once, during the visit.
  std::function<std::string()> read;
  /// The same in pieces, at any size. Each piece but the last has 256 KiB.
  std::function<void(const Sink&)> stream;
};

/// Visits the regular files in order, until `visit` returns false.
void visit_archive(const fs::path& archive, const std::function<bool(const Member&)>& visit);
/// Nothing if there is no such member.
std::optional<std::string> read_member(const fs::path& archive, std::string_view name);

/// The bytes of a tar.zst that hold one member and nothing else.
struct Frame {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};
using Frames = std::map<std::string, Frame>;

struct Packing {
  std::map<std::string, std::string> texts;  ///< Name → content. These come first.
  std::map<std::string, fs::path> files;     ///< Name → a file, or a folder without its content.
  std::map<std::string, std::string> links;  ///< Name → the target of a symbolic link.
  /// Those of `files` that get a frame each. One that has a size here is not read: its frame is
  /// copied from the archive that is replaced.
  Frames apart;
};

/// Replaces `archive` in one step. Its bytes depend only on names, contents, executable bits and
/// which files are apart. Returns where those now are.
Frames write_tar_zst(const fs::path& archive, const Packing& packing);

}  // namespace cukiln
