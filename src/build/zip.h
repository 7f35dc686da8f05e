// Zip files at the level of compressed members, so that members move between them as they are.
#pragma once
#include <cstdint>
#include <fstream>
#include <string>
#include <vector>

#include "base/files.h"

namespace cukiln::build {

struct ZipMember {
  fs::path archive;
  std::string name;
  std::uint64_t offset = 0;  ///< Of its local header.
  std::uint64_t packed_size = 0;
  std::uint64_t size = 0;
  std::uint32_t crc = 0;
  std::uint32_t attributes = 0;  ///< The high half is its mode.
  std::uint16_t method = 0;

  /// Throws if the content does not fit its checksum.
  void read(const Sink& sink) const;
  [[nodiscard]] std::string text() const;
};

/// Its files, without folders.
std::vector<ZipMember> list_zip(const fs::path& archive);

/// Gives every member the same date. Throws past 4 GiB or 65,534 members.
class ZipWriter {
 public:
  explicit ZipWriter(const fs::path& path);
  void copy(const ZipMember& member, const std::string& name);
  void add(const std::string& name, std::string_view content);
  void finish();

 private:
  void begin(const ZipMember& member, const std::string& name);

  fs::path path_;
  std::ofstream out_;
  std::string directory_;
  std::size_t count_ = 0;
};

}  // namespace cukiln::build
