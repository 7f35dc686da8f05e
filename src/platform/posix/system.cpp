#include "platform/system.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <thread>

#include "base/error.h"
#include "base/text.h"
#include "platform/c_library.h"
#include "platform/capacity.h"

namespace cukiln::platform {

Strings own_arguments(int argc, char** argv) { return {argv, argv + argc}; }

Environment environment() {
  Environment found;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (const std::size_t equals = text.find('='); equals != std::string_view::npos) {
      found.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return found;
}

void set_environment(const Environment& environment) {
  clearenv();
  for (const auto& [name, value] : environment) setenv(name.c_str(), value.c_str(), 1);
}

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::optional<fs::path> find_program(const std::string& name, std::string_view search_path) {
  for (const std::string& folder : name.contains('/') ? Strings{""} : split(search_path, ':')) {
    const fs::path candidate = fs::path(folder) / name;
    if (access(candidate.c_str(), X_OK) == 0 && fs::is_regular_file(candidate)) {
      return fs::absolute(candidate);
    }
  }
  return std::nullopt;
}

fs::path own_executable() { return fs::read_symlink("/proc/self/exe"); }

fs::path home() {
  if (const auto own = variable("CUKILN_HOME"); !own.empty()) return fs::absolute(own);
  if (const fs::path cache = variable("XDG_CACHE_HOME"); cache.is_absolute())
    return cache / "cukiln";
  if (const fs::path user = variable("HOME"); !user.empty()) return user / ".cache" / "cukiln";
  throw Error({.message = "there is no folder for toolkits and the cache",
               .cause = "HOME is not set",
               .hint = "set CUKILN_HOME"});
}

std::string host_platform() {
#ifdef __aarch64__
  return "linux-aarch64";
#else
  return "linux-64";
#endif
}

std::string system_version() { return "glibc " + glibc_version(); }

std::size_t core_count() {
  // A container with a quota of two cores sees all of its host's.
  static const std::size_t cores = [] {
    cpu_set_t allowed;
    return cores_within_quota(sched_getaffinity(0, sizeof allowed, &allowed) == 0
                                  ? CPU_COUNT(&allowed)
                                  : std::max(1U, std::thread::hardware_concurrency()));
  }();
  return cores;
}

}  // namespace cukiln::platform
