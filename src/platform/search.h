// The fastest search that the C library has.
#pragma once
#include <cstring>
#include <string_view>

namespace cukiln::platform {

/// As text.find(wanted, from). Several times faster with glibc where the first letter is common.
inline std::size_t find_text(std::string_view text, std::string_view wanted, std::size_t from = 0) {
#ifdef _WIN32
  return text.find(wanted, from);
#else
  if (from >= text.size()) return std::string_view::npos;
  const void* found = memmem(text.data() + from, text.size() - from, wanted.data(), wanted.size());
  return found == nullptr ? std::string_view::npos : static_cast<const char*>(found) - text.data();
#endif
}

}  // namespace cukiln::platform
