// How to know NVIDIA's libraries, which hold fatbins for several GPUs and load only those that fit.
#pragma once
#include <span>
#include <string_view>

#include "base/files.h"
#include "base/pattern.h"

namespace cukiln::cuda {

/// By its name, which ends in a version or says `_static`, unlike a user's libcublas_helpers.so.
bool is_nvidia_library(const fs::path& file);

/// One that has fatbins for some GPUs only, as it looks when it is linked statically.
struct StaticLibrary {
  std::string_view sign;  ///< Text that it puts among a program's constants.
  Pattern kernels;        ///< Fits a mangled name in each such fatbin.
  /// Many of its kernels have names that anyone might use. But a linker keeps an archive's objects
  /// together, so they lie between those that `kernels` fits.
  bool owns_all_between = false;
};
std::span<const StaticLibrary> static_libraries();

}  // namespace cukiln::cuda
