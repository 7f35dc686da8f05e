// What make passes to its children in MAKEFLAGS.
#pragma once
#include <string>
#include <string_view>

#include "base/text.h"

namespace cukiln::platform {

/// "fifo:PATH", "3,4", or the name of a semaphore on Windows. Empty if there is no jobserver.
inline std::string jobserver_address(std::string_view make_flags) {
  std::string address;
  for (const std::string& word : split(make_flags, ' ')) {
    if (starts_with_any(word, {"--jobserver-auth=", "--jobserver-fds="}))
      address = word.substr(word.find('=') + 1);
  }
  return address;
}

}  // namespace cukiln::platform
