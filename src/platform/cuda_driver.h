// NVIDIA's driver, loaded at run time so that cukiln starts where it is absent.
#pragma once
#include <string>

#include "base/files.h"

namespace cukiln::platform {

class CudaDriver {
 public:
  /// Loads it for the rest of the process's life.
  CudaDriver();

  /// Why it could not be loaded; empty if it was.
  [[nodiscard]] const std::string& error() const { return error_; }
  /// Its file, with links resolved.
  [[nodiscard]] fs::path file() const;
  /// "580.65.06", or empty.
  [[nodiscard]] std::string version() const;

  /// Calls a function of the driver API, and returns its CUresult.
  template <class... Arguments>
  int call(const char* name, Arguments... arguments) const {
    constexpr int kNotFound = 500;
    const auto function = reinterpret_cast<int (*)(Arguments...)>(find(name));
    return function != nullptr ? function(arguments...) : kNotFound;
  }

 private:
  [[nodiscard]] void* find(const char* name) const;

  void* library_;
  std::string error_;
};

/// Whether the system offers an NVIDIA GPU, working or not.
bool has_nvidia_device();
/// Whether a process that this one started has a CUDA context, and reaches the driver by another
/// way than the library in `folder`.
bool descendant_bypasses(const fs::path& folder);

}  // namespace cukiln::platform
