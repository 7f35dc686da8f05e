// The GPU code inside a file, read without any NVIDIA tool.
#pragma once
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"
#include "base/text.h"
#include "cuda/arch.h"

namespace cukiln::cuda {

struct Image {
  enum class Kind { kCubin, kPtx, kLto };
  enum class Compression { kNone, kLz4, kZstd };

  Kind kind = Kind::kCubin;
  Arch arch;
  int ptx_isa = 0;     ///< For PTX: 87 for ISA 8.7.
  int cuda_major = 0;  ///< The oldest CUDA that can have made it; 0 if nothing tells.
  Compression compression = Compression::kNone;
  std::uint64_t size = 0;  ///< Bytes in the file.
};

/// The images of one translation unit or device link. The driver picks one of them to load.
struct Fatbin {
  /// The path in a wheel or bundle, then the object of a static archive: "lib/libk.a(k.o)".
  std::string member;
  bool relocatable = false;    ///< Input of a device link, from `-rdc`.
  bool device_linked = false;  ///< Output of a device link.
  /// In one of NVIDIA's libraries, which have fatbins for each GPU and load only those that fit.
  bool selected_at_run_time = false;
  bool empty = false;  ///< It defines no function or variable, so nothing ever loads it.
  std::vector<Image> images;
};

/// "cubin", "ptx" or "lto".
std::string_view kind_name(Image::Kind kind);

/// From an ELF or PE file, an object, a static archive, a bare fatbin or cubin, a wheel or a
/// bundle. Any other file has none. Throws if the file cannot be read or its GPU code is damaged.
std::vector<Fatbin> read_fatbins(const fs::path& file);
/// The mangled names of the `__global__` functions in the same kinds of file, sorted, each once.
Strings kernel_names(const fs::path& file);

}  // namespace cukiln::cuda
