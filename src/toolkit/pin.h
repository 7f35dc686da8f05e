// Exactly which packages make up a toolkit or a tool, and the files that remember it.
#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "base/hash.h"
#include "base/text.h"

namespace cukiln::toolkit {

inline constexpr std::string_view kLockName = "cukiln.lock";
/// The `name` of a toolkit, as against a tool.
inline constexpr std::string_view kToolkitName = "cuda";

/// What is asked for.
struct Spec {
  std::string name;  ///< "cuda", or a tool as written: "ncu@2026.2".
  std::string cuda;  ///< As written; empty for a tool that does not depend on it.
  std::string platform;
  Strings components;  ///< Sorted. None for a tool that is not NVIDIA's.
  std::string recipe;  ///< A digest of the image or the command, whose text may name a host.

  [[nodiscard]] bool is_toolkit() const { return name == kToolkitName; }
  /// "CUDA 12.8 for linux-64".
  [[nodiscard]] std::string title() const;
  [[nodiscard]] Digest digest() const;
  bool operator==(const Spec&) const = default;
};

struct Package {
  std::string name;
  std::string version;
  std::string build;  ///< conda's build string, a wheel's tags, or redist's platform and variant.
  Digest sha256;
  std::string path;  ///< Of a redist archive: its product, then its path under that folder.
  std::uint64_t size = 0;
};

struct Pin {
  Spec spec;
  std::string source;
  std::vector<Package> packages;  ///< Sorted by name.

  /// Of the packages and the platform.
  [[nodiscard]] Digest digest() const;
};

/// A lock has one pin for each key, and is sorted by it.
inline auto get_pin_key(const Pin& pin) {
  return std::tie(pin.spec.name, pin.spec.cuda, pin.spec.platform);
}

/// `file` names the text in errors. Refuses a newer format.
std::vector<Pin> parse_pins(std::string text, const std::string& file);
std::string format_pins(std::vector<Pin> pins);
/// A pin as the store and the remote cache keep it, with a checksum.
std::string format_memo(const Pin& pin);
/// Nothing if it is damaged, or of another spec or source.
std::optional<Pin> parse_memo(std::string_view text, const Spec& spec, const std::string& source);

}  // namespace cukiln::toolkit
