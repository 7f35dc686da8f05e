#include "cuda/components.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "base/error.h"
#include "cuda/releases.h"

namespace cukiln::cuda {
namespace {

// clang-format off
constexpr Component kComponents[] = {
  {"nvcc", "cuda_nvcc", "cuda-nvcc-impl", "nvidia-cuda-nvcc", "bin/nvcc", "cudart cccl crt nvvm"},
  {"cudart", "cuda_cudart", "cuda-cudart-dev cuda-cudart-static", "nvidia-cuda-runtime", "include/cuda_runtime.h"},
  {"cccl", "cccl cuda_cccl", "", "nvidia-cuda-cccl", ""},
  {"crt", "cuda_crt", "", "nvidia-cuda-crt", "include/crt", "", 1300},
  {"nvvm", "libnvvm", "", "nvidia-nvvm", "", "", 1300},
  {"culibos", "cuda_culibos", "cuda-culibos-static", "nvidia-cuda-culibos", "lib64/libculibos.a", "", 1300},
  {"nvptxcompiler", "libnvptxcompiler", "", "nvidia-nvptxcompiler", "include/nvPTXCompiler.h", "", 1300},
  {"cuobjdump", "cuda_cuobjdump", "cuda-cuobjdump", "nvidia-cuda-cuobjdump", "bin/cuobjdump", "nvdisasm"},
  {"nvdisasm", "cuda_nvdisasm", "cuda-nvdisasm", "nvidia-cuda-nvdisasm", "bin/nvdisasm"},
  {"cuxxfilt", "cuda_cuxxfilt", "cuda-cuxxfilt", "nvidia-cuda-cuxxfilt", "bin/cu++filt"},
  {"nvprune", "cuda_nvprune", "cuda-nvprune", "", "bin/nvprune"},
  {"cuda-gdb", "cuda_gdb", "cuda-gdb", "", "bin/cuda-gdb"},
  {"nvrtc", "cuda_nvrtc", "cuda-nvrtc-dev", "nvidia-cuda-nvrtc", "include/nvrtc.h"},
  {"nvtx", "cuda_nvtx", "cuda-nvtx-dev", "nvidia-nvtx", "include/nvtx3"},
  {"nvml", "cuda_nvml_dev", "cuda-nvml-dev", "nvidia-nvml-dev", "include/nvml.h"},
  {"profiler-api", "cuda_profiler_api", "cuda-profiler-api", "nvidia-cuda-profiler-api", "include/cuda_profiler_api.h", "", 1108},
  {"opencl", "cuda_opencl", "cuda-opencl-dev", "nvidia-cuda-opencl", "include/CL", "", 1200},
  {"nvjitlink", "libnvjitlink", "libnvjitlink-dev", "nvidia-nvjitlink", "include/nvJitLink.h", "", 1200},
  {"nvfatbin", "libnvfatbin", "libnvfatbin-dev", "nvidia-nvfatbin", "include/nvFatbin.h", "", 1204},
  {"cublas", "libcublas", "libcublas-dev", "nvidia-cublas", "include/cublas_v2.h"},
  {"cufft", "libcufft", "libcufft-dev", "nvidia-cufft", "include/cufft.h", "nvjitlink"},
  {"curand", "libcurand", "libcurand-dev", "nvidia-curand", "include/curand.h"},
  {"cusparse", "libcusparse", "libcusparse-dev", "nvidia-cusparse", "include/cusparse.h", "nvjitlink"},
  {"cusolver", "libcusolver", "libcusolver-dev", "nvidia-cusolver", "include/cusolverDn.h", "cublas cusparse"},
  {"cufile", "libcufile", "libcufile-dev", "nvidia-cufile", "include/cufile.h"},
  {"npp", "libnpp", "libnpp-dev", "nvidia-npp", "include/npp.h"},
  {"nvjpeg", "libnvjpeg", "libnvjpeg-dev", "nvidia-nvjpeg", "include/nvjpeg.h"},
  {"cupti", "cuda_cupti", "cuda-cupti-dev", "nvidia-cuda-cupti", "include/cupti.h extras/CUPTI/include/cupti.h"},
  {"compute-sanitizer", "cuda_sanitizer_api", "cuda-sanitizer-api", "nvidia-cuda-sanitizer-api", "bin/compute-sanitizer"},
  {"visual-studio", "visual_studio_integration", "", "", "extras/visual_studio_integration"},
  {"ncu", "nsight_compute", "nsight-compute", "", "bin/ncu"},
  {"cudnn", "cudnn", "cudnn", "nvidia-cudnn-cu{}", "include/cudnn.h", "cublas", 0, "cudnn"},
  {"nccl", "libnccl nccl", "nccl", "nvidia-nccl-cu{}", "include/nccl.h", "", 0, "nccl"},
};
// clang-format on

/// "cuda_sanitizer_api", "cuda-sanitizer-api" and "sanitizer-api" all come out the same.
std::string bare(std::string_view name) {
  std::string word = replace_all(lowercase(trim(name)), "_", "-");
  if (word == "cuda-gdb") return word;  // `gdb` is another program.
  for (const std::string_view prefix : {"nvidia-", "cuda-", "lib"}) {
    if (word.starts_with(prefix)) word.erase(0, prefix.size());
  }
  if (word.ends_with("-dev")) word.resize(word.size() - 4);
  return word == "sanitizer" ? "sanitizer-api" : word;
}

}  // namespace

bool Component::exists_in(const Version& cuda) const {
  const Version version = cuda.parts.size() > 1 ? cuda : release_like(cuda).version();
  return version >= Version{{since / 100, since % 100}};
}

Wanted parse_wanted(std::string_view text) {
  const std::size_t end = std::min(text.find_first_of("@="), text.size());
  const std::size_t start = std::min(text.find_first_not_of("@=", end), text.size());
  return {lowercase(trim(text.substr(0, end))), std::string(trim(text.substr(start)))};
}

const Component* find_component(std::string_view name) {
  const std::string word = bare(name);
  for (const Component& component : kComponents) {
    for (const std::string& known :
         split(fmt("{} {} {}", component.name, component.redist, component.pypi), ' ')) {
      if (!known.empty() && bare(known) == word) return &component;
    }
  }
  return nullptr;
}

Strings component_names() {
  Strings names;
  for (const Component& component : kComponents) names.emplace_back(component.name);
  return names;
}

std::vector<Part> expand_components(const Strings& names, const Version& cuda) {
  std::map<std::string_view, Part> parts;
  const auto add = [&](this const auto& self, const std::string& text, bool optional) -> void {
    const Wanted wanted = parse_wanted(text);
    const Component* component = find_component(wanted.name);
    if (component == nullptr) throw Error(fmt("`{}` is not a toolkit component", wanted.name));
    if (!component->exists_in(cuda)) {
      // What CUDA 13 and 11.8 split off was inside nvcc or cudart before.
      if (optional || component->since == 1300 || component->since == 1108) return;
      throw Error({.message = fmt("CUDA {} has no {}", cuda.text(), component->name),
                   .hint = fmt("use CUDA {}.{} or newer, or remove the component",
                               component->since / 100, component->since % 100),
                   .exit = Exit::kUsage});
    }
    Part& part = parts.try_emplace(component->name, component, "", optional).first->second;
    part.optional = part.optional && optional;
    if (!wanted.version.empty()) part.version = wanted.version;
    for (const std::string& need : split(component->needs, ' ')) self(need, true);
  };
  for (const std::string& name : names) add(name, false);
  return parts | std::views::values | std::ranges::to<std::vector>();
}

}  // namespace cukiln::cuda
