// What even base/ must know of the operating system. It includes nothing else of cukiln.
#pragma once
#include <cstdio>
#include <filesystem>
#include <functional>
#include <string>

#ifdef _WIN32
#include "platform/windows/fs.h"
#endif

namespace cukiln {

#ifdef _WIN32
inline constexpr bool kWindows = true;
/// The order of names that the system looks up: of files and of variables.
using NameLess = fs::CaselessLess;
#else
inline constexpr bool kWindows = false;
using NameLess = std::less<>;
namespace fs = std::filesystem;
#endif

namespace platform {

enum class Access { kRead, kWrite, kCreate };

/// A binary stream that no child inherits, and that keeps nobody from renaming or removing the
/// file. kCreate fails if the file exists. Null, with errno set, on failure.
std::FILE* open_stream(const fs::path& path, Access access);

/// While it lives, the C library takes this thread's text for UTF-8.
class Utf8Locale {
 public:
  Utf8Locale();
  Utf8Locale(const Utf8Locale&) = delete;
  Utf8Locale& operator=(const Utf8Locale&) = delete;
  ~Utf8Locale();

 private:
  [[maybe_unused]] void* before_ = nullptr;
};

/// Makes a write to a closed pipe or connection fail, where it would end the process.
void survive_broken_pipes();

}  // namespace platform
}  // namespace cukiln
