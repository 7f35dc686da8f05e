#include "platform/cuda_driver.h"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "base/text.h"
#include "platform/process_tree.h"

namespace cukiln::platform {

CudaDriver::CudaDriver() : library_(dlopen("libcuda.so.1", RTLD_NOW)) {
  if (library_ == nullptr) error_ = dlerror();
}

void* CudaDriver::find(const char* name) const { return dlsym(library_, name); }

fs::path CudaDriver::file() const {
  link_map* loaded = nullptr;
  dlinfo(library_, RTLD_DI_LINKMAP, static_cast<void*>(&loaded));
  return fs::canonical(loaded->l_name);
}

std::string CudaDriver::version() const {
  // The library's version decides what runs; with a compatibility package it is not the kernel's.
  std::string suffix = replace_all(file().filename().string(), "libcuda.so.", "");
  if (std::ranges::count(suffix, '.') > 0 && suffix.find('.') >= 3) return suffix;
  return std::string(trim(read_if_present("/sys/module/nvidia/version").value_or("")));
}

bool has_nvidia_device() { return fs::exists("/dev/nvidiactl"); }

bool descendant_bypasses(const fs::path& folder) {
  return std::ranges::any_of(tree_of(getpid()), [&](int process) {
    std::error_code gone;
    const fs::path proc = fmt("/proc/{}", process);
    if (fs::equivalent(proc / "exe", "/proc/self/exe", gone)) return false;  // The GPU probe.
    bool has_context = false, has_library = false, under_ncu = false;
    std::ifstream maps(proc / "maps");
    for (std::string line; std::getline(maps, line);) {
      has_library |= line.contains(folder.string());
      under_ncu |= line.ends_with("/libcuda-injection.so");  // It finds the real driver itself.
      has_context |= line.ends_with("/dev/nvidia-uvm");
    }
    // The list may have been cut short because the process ended.
    std::ifstream again(proc / "maps");
    return has_context && (!has_library || under_ncu) && again.peek() != EOF;
  });
}

}  // namespace cukiln::platform
