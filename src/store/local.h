// Entries on this machine's disk, kept to a size by dropping those least recently used.
#pragma once
#include <cstdint>
#include <optional>

#include "store/entry.h"

namespace cukiln::store {

class LocalStore {
 public:
  LocalStore(fs::path folder, std::uint64_t limit) : folder_(std::move(folder)), limit_(limit) {}

  /// A damaged entry is a missing one. Counts as a use.
  [[nodiscard]] std::optional<Entry> find(const Digest& key) const;
  /// Whether there is such an entry, without reading it. Counts as a use.
  [[nodiscard]] bool touch(const Digest& key) const;
  /// Trims when the limit is passed.
  void put(const Digest& key, std::string_view bytes) const;
  void remove(const Digest& key) const;

  /// Brings the store within its limit, and returns the bytes that remain.
  std::uint64_t trim() const;
  /// In bytes. Replaced entries count twice until the next trim.
  [[nodiscard]] std::uint64_t size() const;
  [[nodiscard]] std::uint64_t limit() const { return limit_; }
  [[nodiscard]] fs::path path_of(const Digest& key) const;

 private:
  std::uint64_t add_to_size(std::int64_t bytes) const;
  [[nodiscard]] std::uint64_t trim_under_lock() const;

  fs::path folder_;
  std::uint64_t limit_;
};

}  // namespace cukiln::store
