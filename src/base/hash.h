// SHA-256, for every key and checksum: other parties can choose what gets hashed.
#pragma once
#include <memory>
#include <string>
#include <string_view>

#include "base/files.h"

struct SHA256state_st;

namespace cukiln {

/// 64 lower-case hex digits.
using Digest = std::string;

class Hasher {
 public:
  Hasher();
  Hasher(const Hasher&) = delete;
  Hasher& operator=(const Hasher&) = delete;
  ~Hasher();

  /// Adds raw bytes.
  Hasher& update(std::string_view bytes);
  /// Adds one field of a key, delimited so that ("ab", "c") differs from ("a", "bc").
  Hasher& field(std::string_view bytes);
  /// The digest of what was added so far.
  [[nodiscard]] Digest digest() const;

 private:
  std::unique_ptr<SHA256state_st> state_;
};

Digest sha256(std::string_view bytes);
Digest sha256_file(const fs::path& path);
std::string to_hex(std::string_view bytes);

}  // namespace cukiln
