// How much memory and processor time there is to share out.
#pragma once
#include <cstdint>

#include "base/files.h"

namespace cukiln::platform {

/// The least of this machine's memory and the limits of this process's cgroups, in bytes.
/// `system_root` holds proc/ and sys/.
std::uint64_t memory_limit(const fs::path& system_root = "/");
/// The same for processes that share that memory, and different on any other machine.
std::string memory_scope();
/// How many of `cores` this process's cgroups let it keep busy. Linux only.
std::size_t cores_within_quota(std::size_t cores, const fs::path& system_root = "/");

}  // namespace cukiln::platform
