#include "platform/system.h"

#include <algorithm>

namespace cukiln::platform {

std::string exe(std::string_view name) { return std::string(name) + (kWindows ? ".exe" : ""); }

std::string program_name(const fs::path& program) {
  if (!kWindows) return program.filename().string();
  return lowercase((program.extension() == ".exe" ? program.stem() : program.filename()).string());
}

std::string native_text(const fs::path& path) {
  return kWindows ? replace_all(path.native(), "/", "\\") : path.string();
}

std::vector<fs::path> split_path_list(std::string_view list) {
  std::vector<fs::path> folders;
  for (const std::string& entry : split(list, kPathSeparator)) {
    if (!kWindows) {
      folders.emplace_back(entry);
    } else if (!entry.empty()) {
      folders.emplace_back(replace_all(entry, "\"", ""));
    }
  }
  return folders;
}

void prepend_path(Environment& environment, const std::string& name, const fs::path& folder) {
  std::string& list = environment[name];
  list = list.empty() ? native_text(folder) : native_text(folder) + kPathSeparator + list;
}

}  // namespace cukiln::platform
