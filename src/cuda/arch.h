// GPU architectures, and the ways that people and tools spell them.
#pragma once
#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace cukiln::cuda {

struct Arch {
  int number = 0;   ///< 90 for compute capability 9.0.
  char suffix = 0;  ///< 'a' for exactly this GPU, 'f' for its family, or none.

  /// From "90", "sm_90", "compute_90", "9.0" or "90a", in any letter case.
  static std::optional<Arch> parse(std::string_view text);
  /// "90a".
  [[nodiscard]] std::string text() const;
  /// "sm_90a".
  [[nodiscard]] std::string name() const { return "sm_" + text(); }
  auto operator<=>(const Arch&) const = default;
};

/// One entry of `archs`: an architecture, and the kinds of code to make for it.
struct Target {
  Arch arch;
  bool cubin = true;
  bool ptx = true;

  /// As Arch::parse, with an optional "-real" or "-virtual".
  static std::optional<Target> parse(std::string_view text);
  /// As CMake spells it: "90", "80-real".
  [[nodiscard]] std::string text() const;
};

/// The entries of `archs` that name an architecture; "all", "all-major" and "native" do not.
std::vector<Target> parse_targets(const Strings& archs);
/// nvcc's options for `archs`: "-gencode=arch=compute_90,code=sm_90" and so on.
Strings gencode_flags(const Strings& archs);
/// `archs` as PyTorch's TORCH_CUDA_ARCH_LIST has them: "8.0;9.0+PTX".
std::string torch_arch_list(const Strings& archs);

}  // namespace cukiln::cuda
