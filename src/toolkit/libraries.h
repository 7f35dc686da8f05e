// Recognises the shared libraries of CUDA components by their file names.
#pragma once
#include <string_view>

#include "cuda/components.h"

namespace cukiln::toolkit {

/// Returns the component of a library such as "libnvrtc.so.12" or "cublasLt64_12.dll". Returns null
/// for any other file, and for the libraries of profilers and of the driver.
const cuda::Component* find_library_component(std::string_view file_name);

}  // namespace cukiln::toolkit
