#include "platform/system.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>

#include "base/error.h"
#include "base/quoting.h"
#include "platform/build_host.h"
#include "platform/c_library.h"
#include "platform/capacity.h"
#include "platform/windows/win32.h"

namespace cukiln::platform {

using namespace win32;

Strings own_arguments(int /*argc*/, char** /*argv*/) {
  // MinGW's argv has wildcards expanded, and before Windows 10 1903 is not UTF-8.
  return windows_split(utf8(GetCommandLineW()));
}

Environment environment() {
  Environment found;
  wchar_t* block = GetEnvironmentStringsW();
  for (const wchar_t* entry = block; *entry != L'\0'; entry += wcslen(entry) + 1) {
    const std::string text = utf8(entry);
    const std::size_t equals = text.find('=');
    if (equals == 0 || equals == std::string::npos) continue;  // "=C:" is a drive's folder.
    std::string name = text.substr(0, equals);
    for (char& letter : name) letter -= letter >= 'a' && letter <= 'z' ? 'a' - 'A' : 0;
    found.emplace(std::move(name), text.substr(equals + 1));
  }
  FreeEnvironmentStringsW(block);
  return found;
}

void set_environment(const Environment& wanted) {
  // The C library keeps a copy, in which an empty value removes the variable.
  for (const auto& [name, value] : environment()) _wputenv_s(wide(name).c_str(), L"");
  for (const auto& [name, value] : wanted) {
    _wputenv_s(wide(name).c_str(), wide(value).c_str());
    SetEnvironmentVariableW(wide(name).c_str(), wide(value).c_str());
  }
}

std::string variable(const char* name) {
  return utf8(text_from([key = wide(name)](wchar_t* into, DWORD room) {
    return GetEnvironmentVariableW(key.c_str(), into, room);
  }));
}

std::optional<fs::path> find_program(const std::string& name, std::string_view search_path) {
  const std::array<fs::path, 4> known{".com", ".exe", ".bat", ".cmd"};
  const bool complete = std::ranges::contains(known, fs::path(name).extension());
  const bool placed = fs::path(name).has_parent_path();
  for (const fs::path& folder : placed ? std::vector<fs::path>(1) : split_path_list(search_path)) {
    for (const fs::path& extension : known) {
      const fs::path candidate = folder / (complete ? name : name + extension.native());
      if (std::error_code unknown; fs::is_regular_file(candidate, unknown))
        return fs::absolute(candidate);
    }
  }
  return std::nullopt;
}

fs::path own_executable() {
  return utf8(
      text_from([](wchar_t* into, DWORD room) { return GetModuleFileNameW(nullptr, into, room); }));
}

fs::path home() {
  if (const auto own = variable("CUKILN_HOME"); !own.empty()) return fs::absolute(own);
  if (const fs::path local = variable("LOCALAPPDATA"); local.is_absolute()) return local / "cukiln";
  throw Error({.message = "there is no folder for toolkits and the cache",
               .cause = "LOCALAPPDATA is not set",
               .hint = "set CUKILN_HOME"});
}

std::string host_platform() {
  // GetNativeSystemInfo tells an emulated x64 program that the machine is x64.
  USHORT emulated = 0;
  USHORT native = 0;
  IsWow64Process2(GetCurrentProcess(), &emulated, &native);
  return native == IMAGE_FILE_MACHINE_ARM64 ? "win-arm64" : "win-64";
}

std::string system_version() {
  OSVERSIONINFOW version{.dwOSVersionInfoSize = sizeof version};
  GetVersionExW(&version);
  return fmt("Windows {}.{}.{}", version.dwMajorVersion, version.dwMinorVersion,
             version.dwBuildNumber);
}

std::string glibc_version() { return "0"; }

std::size_t core_count() {
  DWORD_PTR allowed = 0;
  DWORD_PTR all = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
  return allowed != all ? std::popcount(allowed) : GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

std::uint64_t memory_limit(const fs::path& /*system_root*/) {
  MEMORYSTATUSEX memory{.dwLength = sizeof memory};
  GlobalMemoryStatusEx(&memory);
  // A container is a job.
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION job{};
  QueryInformationJobObject(nullptr, JobObjectExtendedLimitInformation, &job, sizeof job, nullptr);
  const bool limited = (job.BasicLimitInformation.LimitFlags & JOB_OBJECT_LIMIT_JOB_MEMORY) != 0;
  return std::min<std::uint64_t>(memory.ullTotalPhys, limited ? job.JobMemoryLimit : UINT64_MAX);
}

std::string memory_scope() { return fmt("{} {}", variable("COMPUTERNAME"), memory_limit()); }

std::vector<fs::path> own_output_files() {
  std::vector<fs::path> files;
  for (const DWORD stream : {STD_OUTPUT_HANDLE, STD_ERROR_HANDLE}) {
    HANDLE file = GetStdHandle(stream);
    if (GetFileType(file) == FILE_TYPE_DISK) files.push_back(path_of(file));
  }
  return files;
}

bool has_gpu_driver() { return find_system_library("nvcuda.dll").has_value(); }

std::optional<fs::path> find_system_library(const std::string& name) {
  const fs::path file = system_folder() / name;
  return fs::exists(file) ? std::optional(file) : std::nullopt;
}

}  // namespace cukiln::platform
