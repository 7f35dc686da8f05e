#include "base/hash.h"

// The EVP interface loads providers first, which would double the launcher's start-up time.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

namespace cukiln {

Hasher::Hasher() : state_(std::make_unique<SHA256_CTX>()) { SHA256_Init(state_.get()); }
Hasher::~Hasher() = default;

Hasher& Hasher::update(std::string_view bytes) {
  SHA256_Update(state_.get(), bytes.data(), bytes.size());
  return *this;
}

Hasher& Hasher::field(std::string_view bytes) {
  return update(std::to_string(bytes.size()) + ":").update(bytes);
}

Digest Hasher::digest() const {
  SHA256_CTX copy = *state_;
  std::string raw(SHA256_DIGEST_LENGTH, '\0');
  SHA256_Final(reinterpret_cast<unsigned char*>(raw.data()), &copy);
  return to_hex(raw);
}

Digest sha256(std::string_view bytes) { return Hasher().update(bytes).digest(); }

Digest sha256_file(const fs::path& path) {
  Hasher hasher;
  read_in_pieces(path, [&](std::string_view piece) { hasher.update(piece); });
  return hasher.digest();
}

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string hex;
  hex.reserve(2 * bytes.size());
  for (const unsigned char byte : bytes) {
    hex += kDigits[byte >> 4];
    hex += kDigits[byte & 15];
  }
  return hex;
}

}  // namespace cukiln
