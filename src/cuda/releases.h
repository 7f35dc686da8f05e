// What each CUDA release can do, and where it exists.
#pragma once
#include <optional>
#include <span>
#include <string>

#include "cuda/arch.h"
#include "cuda/version.h"

namespace cukiln::cuda {

struct Release {
  int major;
  int minor;
  int ptx_isa;  ///< 87 for ISA 8.7.
  int driver;   ///< The branch that came with it, which is the first to compile its PTX.

  [[nodiscard]] Version version() const { return {{major, minor}}; }
};

/// Oldest first.
std::span<const Release> releases();
/// The newest known release that is not after `version`; for "12", the newest 12.x.
const Release& release_like(const Version& version);
/// The oldest driver branch on which programs of a CUDA major start.
int minimum_driver(int cuda_major);
/// The release that introduced a PTX ISA, or the nearest known one.
const Release& release_of_ptx(int ptx_isa);

/// "12.8" for "12.8", "v12.8" or "cuda 12.8"; nothing if it is not a CUDA version.
std::optional<Version> parse_cuda_version(std::string_view text);
/// Empty if that CUDA version can compile for `arch`, as far as the tables know.
std::string why_cannot_build(const Version& cuda, Arch arch);
/// The first release with this GPU, if the tables know it.
std::optional<Version> first_release_for(Arch arch);

/// "linux-64", "linux-aarch64", "win-64" and "win-arm64".
const Strings& platforms();
/// One of `platforms`, from its name or another common one such as "windows-x86_64".
std::optional<std::string> parse_platform(std::string_view text);
/// Empty if NVIDIA makes that CUDA version for the platform.
std::string why_unavailable(const Version& cuda, const std::string& platform);

}  // namespace cukiln::cuda
