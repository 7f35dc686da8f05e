#include "platform/capacity.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace cukiln::platform {
namespace {

/// The folders of this process's cgroup for `controller`, and of those around it.
std::vector<fs::path> enclosing_cgroups(const fs::path& system_root,
                                        const std::string& controller) {
  std::vector<fs::path> folders;
  for (const std::string& line :
       split(read_if_present(system_root / "proc/self/cgroup").value_or(""), '\n')) {
    const Strings fields = split(line, ':');  // Id, controllers (none in version 2), path.
    if (fields.size() != 3 ||
        !(fields[1].empty() || std::ranges::contains(split(fields[1], ','), controller)))
      continue;
    for (fs::path group = fs::path(fields[2]).relative_path();; group = group.parent_path()) {
      folders.push_back(system_root / "sys/fs/cgroup" / fields[1] / group);
      if (group.empty()) break;
    }
  }
  return folders;
}

std::string setting(const fs::path& file) {
  return std::string(trim(read_if_present(file).value_or("")));
}

}  // namespace

std::uint64_t memory_limit(const fs::path& system_root) {
  std::uint64_t limit = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  for (const fs::path& group : enclosing_cgroups(system_root, "memory")) {
    for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"})
      limit = std::min(limit, parse_number<std::uint64_t>(setting(group / name)).value_or(limit));
  }
  return limit;
}

std::string memory_scope() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return fmt("{} {}", host.data(), memory_limit());
}

std::size_t cores_within_quota(std::size_t cores, const fs::path& system_root) {
  for (const fs::path& group : enclosing_cgroups(system_root, "cpu")) {
    Strings fields = split(setting(group / "cpu.max"), ' ');
    if (fields.size() != 2)
      fields = {setting(group / "cpu.cfs_quota_us"), setting(group / "cpu.cfs_period_us")};
    const std::size_t quota = parse_number<std::size_t>(fields[0]).value_or(0);
    const std::size_t period = parse_number<std::size_t>(fields[1]).value_or(0);
    if (quota > 0 && period > 0) cores = std::min(cores, (quota + period - 1) / period);
  }
  return cores;
}

}  // namespace cukiln::platform
