#include "compile/depfile.h"

#include <unordered_set>

namespace cukiln::compile {

std::string nvcc_dependencies(std::span<const IncludedFile> files, const Request& request) {
  std::unordered_set<std::string_view> seen;
  Strings names;
  for (const IncludedFile& file : files) {
    if ((request.system_dependencies || !file.system) && seen.insert(file.path).second) {
      names.push_back(replace_all(file.path, " ", "\\ "));
    }
  }
  std::string text = " : " + join(names, " \\\n    ") + "\n";
  for (std::size_t i = 1; request.phony_dependencies && i < names.size(); ++i)
    text += "\n" + names[i] + ":\n";
  return text;
}

Strings parse_depfile(std::string_view text) {
  Strings names(1);
  for (std::size_t i = text.find(':') + 1; i < text.size(); ++i) {
    const std::string_view pair = text.substr(i, 2);
    if (pair == "\\ " || pair == "\\#" || pair == "$$") {
      names.back() += text[++i];
    } else if (pair == "\\\n" || text[i] == ' ' || text[i] == '\n') {
      names.emplace_back();
    } else {
      names.back() += text[i];
    }
  }
  std::erase(names, "");
  return names;
}

}  // namespace cukiln::compile
