// Small files that many processes change at once.
#pragma once
#include <functional>
#include <string>
#include <string_view>

#include "base/files.h"

namespace cukiln::platform {

/// Lets `change` edit the content under a lock; a missing file is empty. A process that was stopped
/// while it held the lock holds nobody up for long: after two seconds this throws.
void change_shared_file(const fs::path& path, const std::function<void(std::string&)>& change);
/// Appends in one piece, never interleaved with another process's. Returns the new size.
std::uint64_t append_to_shared_file(const fs::path& path, std::string_view text);
/// Sets the time of last modification to now. False if there is no such file.
bool touch(const fs::path& path);

}  // namespace cukiln::platform
