#include "cuda/nvidia_libraries.h"

#include <vector>

namespace cukiln::cuda {

bool is_nvidia_library(const fs::path& file) {
  static const Pattern name(
      "^(lib)?(cublas|cudnn|cufft|curand|cusolver|cusparse|cutensor|nccl|npp|nvjpeg|nvinfer)"
      R"(((Lt)?\.so$|.*(\.so\.\d|_\d+(-\w+)?\.dll$|_static.*\.a$)))");
  return name.found_in(file.filename().string());
}

std::span<const StaticLibrary> static_libraries() {
  // Every fatbin of cuFFT, cuRAND and NPP has code for all the GPUs that they support.
  static const std::vector<StaticLibrary> libraries = {
      {.sign = "CUBLASLT_LOG_LEVEL",
       .kernels = Pattern(R"(^_ZN(6cublas|8cublasLt|\d+(xmma|cask)\w*?_cublas\d))"),
       .owns_all_between = true},
      {.sign = "CUSPARSE_LOG_LEVEL",
       .kernels = Pattern("^_ZN(8cusparse|7cutlass6KernelINS_4gemm6kernel7EllGemm)")},
      {.sign = "CUSOLVERDN_LOG_LEVEL", .kernels = Pattern(R"(\dgetrf_(\w*params_|schur)I)")}};
  return libraries;
}

}  // namespace cukiln::cuda
