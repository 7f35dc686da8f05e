#include "toolkit/libraries.h"

namespace cukiln::toolkit {

const cuda::Component* find_library_component(std::string_view file_name) {
  const std::string name = lowercase(file_name);
  const bool is_dll = name.ends_with(".dll");
  if (!is_dll && !name.ends_with(".so") && !name.contains(".so.")) return nullptr;
  for (const char* component :
       {"cudart", "nvrtc", "nvjitlink", "nvfatbin", "cublas", "cufft", "cufile", "curand",
        "cusolver", "cusparse", "npp", "nvjpeg", "cudnn", "nccl"}) {
    if (name.starts_with(fmt("{}{}", is_dll ? "" : "lib", component))) {
      return cuda::find_component(component);
    }
  }
  return nullptr;
}

}  // namespace cukiln::toolkit
