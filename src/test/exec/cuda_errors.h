// Text for the CUDA driver's error codes.
#pragma once
#include <string>

namespace cukiln::test {

/// Returns "illegal address (CUDA error 700)" for the CUresult 700.
std::string describe_cuda_error(int error);

}  // namespace cukiln::test
