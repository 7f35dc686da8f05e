#include "platform/cuda_driver.h"

#include <array>

#include "platform/build_host.h"
#include "platform/windows/win32.h"

namespace cukiln::platform {

using namespace win32;

CudaDriver::CudaDriver() : library_(LoadLibraryW(L"nvcuda.dll")) {
  if (library_ == nullptr) error_ = "nvcuda.dll: " + last_error_text();
}

void* CudaDriver::find(const char* name) const {
  return function<void*>(static_cast<HMODULE>(library_), name);
}

fs::path CudaDriver::file() const {
  return utf8(text_from([&](wchar_t* into, DWORD room) {
    return GetModuleFileNameW(static_cast<HMODULE>(library_), into, room);
  }));
}

std::string CudaDriver::version() const {
  HMODULE nvml = LoadLibraryW(wide_path(file().replace_filename("nvml.dll")).c_str());
  const auto start = function<int (*)()>(nvml, "nvmlInit_v2");
  const auto ask = function<int (*)(char*, unsigned)>(nvml, "nvmlSystemGetDriverVersion");
  std::array<char, 80> text{};
  if (start != nullptr && ask != nullptr && start() == 0) ask(text.data(), text.size());
  return text.data();
}

bool has_nvidia_device() {
  // Machines with and without a GPU often share one image, with the driver in it.
  if (!has_gpu_driver()) return false;
  HMODULE manager = LoadLibraryExW(L"cfgmgr32.dll", nullptr, LOAD_LIBRARY_SEARCH_SYSTEM32);
  const auto list = function<DWORD (*)(const wchar_t*, wchar_t*, ULONG, ULONG)>(
      manager, "CM_Get_Device_ID_ListW");
  constexpr ULONG kPresentOnBus = 0x101;
  std::wstring devices(1 << 18, L'\0');
  return list != nullptr && list(L"PCI", devices.data(), devices.size(), kPresentOnBus) == 0 &&
         devices.contains(L"VEN_10DE");
}

bool descendant_bypasses(const fs::path& /*folder*/) { return true; }  // Each one does.

}  // namespace cukiln::platform
