// From a Command to the three strings that Windows starts a process from.
#pragma once
#include <optional>
#include <string>

#include "platform/process.h"

namespace cukiln::platform {

struct CommandLine {
  /// Throws if the program is not found, or cannot be given these arguments.
  explicit CommandLine(const Command& command);

  std::wstring program;
  std::wstring line;
  std::wstring variables;  ///< Empty for those of this process.

 private:
  std::string shorten(Strings words);

  std::optional<TempDir> scratch_;  ///< Holds a response file.
};

}  // namespace cukiln::platform
