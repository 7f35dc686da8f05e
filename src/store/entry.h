// One stored value: named, compressed parts, under a checksum that also covers the key.
#pragma once
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/hash.h"

namespace cukiln::store {

class EntryWriter {
 public:
  EntryWriter& add(std::string_view name, std::string_view content);
  EntryWriter& add_file(std::string_view name, const fs::path& file);
  /// Leaves the content uncompressed, for what every hit reads.
  EntryWriter& add_plain(std::string_view name, std::string_view content);
  /// The bytes to store under `key`.
  [[nodiscard]] std::string finish(const Digest& key) &&;

 private:
  void add_part(std::string_view name, bool compressed, std::string_view bytes);
  std::string bytes_;
};

class Entry {
 public:
  /// Nothing if the bytes are damaged, or were stored under another key.
  static std::optional<Entry> parse(const Digest& key, std::string bytes);

  [[nodiscard]] bool has(std::string_view name) const { return parts_.contains(name); }
  /// Empty if there is no such part.
  [[nodiscard]] std::string text(std::string_view name) const;
  /// `file` is never left with only some of the part. Its folder must exist.
  void extract(std::string_view name, const fs::path& file) const;
  [[nodiscard]] std::string_view bytes() const { return bytes_; }

  bool from_remote = false;

 private:
  struct Part {
    std::size_t offset;
    std::size_t size;
    bool compressed;
  };
  void read(const Part& part, const Sink& sink) const;

  std::string bytes_;
  std::map<std::string, Part, std::less<>> parts_;
};

}  // namespace cukiln::store
