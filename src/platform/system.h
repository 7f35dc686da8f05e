// Facts about this machine and this process.
#pragma once
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"
#include "base/text.h"

namespace cukiln::platform {

using Environment = std::map<std::string, std::string, NameLess>;

/// Between the folders of a list such as PATH.
inline constexpr char kPathSeparator = kWindows ? ';' : ':';
/// The list in which the loader looks for shared libraries.
inline constexpr const char* kLibraryPath = kWindows ? "PATH" : "LD_LIBRARY_PATH";

/// The command line that `main` was given, in UTF-8.
Strings own_arguments(int argc, char** argv);
/// On Windows, where names have no case, they are in capitals.
Environment environment();
/// Replaces this process's. No other thread may be running.
void set_environment(const Environment& environment);
/// Empty if the variable is not set.
std::string variable(const char* name);
/// Puts `folder` first in a list such as PATH.
void prepend_path(Environment& environment, const std::string& name, const fs::path& folder);
std::vector<fs::path> split_path_list(std::string_view list);
/// With backslashes on Windows, for the few programs there that insist on them.
std::string native_text(const fs::path& path);
/// The file name of a program: "nvcc", or "nvcc.exe".
std::string exe(std::string_view name);
/// The reverse: "nvcc" for /opt/nvcc, and on Windows for C:/NVCC.EXE.
std::string program_name(const fs::path& program);

/// The absolute path that a shell would run for `name`, with links left as they are. On Windows
/// the name may lack .exe, .com, .bat or .cmd.
std::optional<fs::path> find_program(const std::string& name,
                                     std::string_view search_path = variable("PATH"));
fs::path own_executable();
/// $CUKILN_HOME, else `cukiln` in the user's cache folder. It may not exist yet.
fs::path home();
/// The machine's, also where this program runs in emulation: "linux-64", "linux-aarch64", "win-64"
/// or "win-arm64".
std::string host_platform();
/// "glibc 2.36" or "Windows 10.0.20348".
std::string system_version();
/// The cores that this process may run on.
std::size_t core_count();

}  // namespace cukiln::platform
