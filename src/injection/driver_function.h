// Calls from the observer into the real driver, which it links as libcukiln-driver.so.
#pragma once
#include <dlfcn.h>

#include <atomic>

namespace cukiln::injection {

inline constexpr int kNotFound = 500;  // CUDA_ERROR_NOT_FOUND

/// A function of the real driver, looked up on first use.
class DriverFunction {
 public:
  explicit constexpr DriverFunction(const char* name) : name_(name) {}

  /// Returns null if the driver does not export the function.
  void* get_address() {
    if (address_ == nullptr) {
      void* driver = dlopen("libcukiln-driver.so", RTLD_LAZY | RTLD_NOLOAD);
      if (driver != nullptr) address_ = dlsym(driver, name_);
    }
    return address_;
  }

  /// Returns the function's CUresult, or kNotFound if the driver does not export it.
  template <class... Arguments>
  int operator()(Arguments... arguments) {
    const auto function = reinterpret_cast<int (*)(Arguments...)>(get_address());
    return function != nullptr ? function(arguments...) : kNotFound;
  }

 private:
  const char* name_;
  std::atomic<void*> address_ = nullptr;
};

}  // namespace cukiln::injection
