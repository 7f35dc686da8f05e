#include "compile/setting.h"

#include <array>

#include "compile/words.h"

namespace cukiln::compile {
namespace {

const std::string kToolkitFact = "the toolkit's folder";
const std::string kRealToolkitFact = "the toolkit's real folder";

fs::path normal(const fs::path& path) {
  const fs::path result = path.lexically_normal();
  return result.has_filename() ? result : result.parent_path();
}

/// cukiln's project, else git's. Empty if the source is in neither.
fs::path project_of(const fs::path& source) {
  if (const fs::path own = platform::variable("CUKILN_PROJECT"); own.is_absolute())
    return normal(own);
  fs::path outermost;  // A submodule shares the root of its parent.
  for (fs::path folder = source.parent_path(); folder.has_relative_path();
       folder = folder.parent_path()) {
    std::error_code ignored;
    const fs::file_status git = fs::status(folder / ".git", ignored);
    if (fs::exists(git)) outermost = folder;
    if (fs::is_directory(git)) break;
  }
  return outermost;
}

/// Whether every tool writes the path as it is, so that it can be found and replaced.
bool needs_no_escape(const std::string& path) {
  return path.size() > 1 && std::ranges::all_of(path, [](char c) {
           return c != '$' && (is_identifier_char(c) || std::string_view("/.-+@").contains(c));
         });
}

}  // namespace

bool steers_compiler(std::string_view name) {
  return starts_with_any(name, {"NVCC_", "NVVM", "LIBNVVM", "NV_NVVM", "EDG_", "GCC_", "CCC_",
                                "LC_", "PTXAS_", "CICC_", "CUDAFE_"}) ||
         is_one_of(name, {"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "COMPILER_PATH", "LANG",
                          "LANGUAGE", "INCLUDES", "SYSTEM_INCLUDES", "OCG_FLAGS", "LLVMC_FLAGS",
                          "NVASM_FLAGS", "USR_INCLUDE", "NOCOLOR", "compiler-bindir",
                          "DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES"});
}

std::optional<std::pair<fs::path, std::string>> parse_source_copy(const fs::path& project) {
  constexpr std::string_view kCopies = "/.cukiln/sources/";
  const std::string path = project.generic_string();
  const std::size_t at = path.rfind(kCopies);
  if (at == kNowhere) return std::nullopt;
  const std::string rest = path.substr(at + kCopies.size());
  return std::pair(fs::path(path.substr(0, at)), rest.substr(0, rest.find('/')));
}

Setting::Setting(const Request& request) : variables(platform::environment()) {
  std::erase_if(variables, [](const auto& variable) { return !steers_compiler(variable.first); });

  const fs::path here = fs::current_path();
  const fs::path source = normal(here / request.source);
  const fs::path project = project_of(source);
  const auto shortened = [&](const fs::path& path) {
    return !project.empty() && is_within(path, project) ? path.lexically_relative(project) : path;
  };

  // With no project, a build folder's parent is the best guess at what moves with a checkout.
  fs::path top = project.empty() ? here : project;
  while (project.empty() && top.has_relative_path() && !is_within(source, top))
    top = top.parent_path();
  const fs::path toolkit = request.nvcc ? normal(request.argv[0]).parent_path().parent_path() : "";
  // A job's build tree and Python environment lie outside its copy of the sources.
  const auto copy = parse_source_copy(project);
  const std::pair<std::string, std::string> places[] = {
      {"the checkout's folder", top},
      {"the current folder", here},
      {kToolkitFact, toolkit},
      {kRealToolkitFact, toolkit.empty() ? toolkit : fs::canonical(toolkit)},
      {"the job's build directory",
       copy ? copy->first / ".cukiln" / "build" / copy->second : fs::path()},
      {"the original checkout's directory", copy ? copy->first : fs::path()}};
  for (int number = 0; const auto& [fact, folder] : places) {
    facts[fact] = folder;
    if (needs_no_escape(folder)) roots.add(folder, fmt("{}{}-", kRootToken, number));
    ++number;
  }
  facts["$PWD"] = platform::variable("PWD");
  facts[kSourceFact] = fs::weakly_canonical(here / request.source);
  source_name = project.empty() || !is_within(source, project) ? roots.encode(source.native())
                                                               : shortened(source).string();
}

bool Setting::in_toolkit(std::string_view path) const {
  return std::ranges::any_of(std::array{&facts.at(kToolkitFact), &facts.at(kRealToolkitFact)},
                             [&](const std::string* root) {
                               if (root->empty() || !path.starts_with(*root)) return false;
                               return starts_with_any(path.substr(root->size()),
                                                      {"/bin/../", "/targets/", "/include/"});
                             });
}

void Setting::find_roots(std::string_view text, FactNames& found) const {
  for (const auto& [name, value] : facts) {
    if (name != kSourceFact && value.size() > 1 && !found.contains(name) &&
        find_text(text, value) != kNowhere) {
      found.insert(name);
    }
  }
}

void Setting::find_whole_roots(std::string_view text, FactNames& found) const {
  for (const auto& [name, value] : facts) {
    if (name == kSourceFact || value.size() <= 1) continue;
    for (std::size_t at = 0; !found.contains(name) && (at = find_text(text, value, at)) != kNowhere;
         ++at) {
      if (is_whole_path(text, at, value.size())) found.insert(name);
    }
  }
}

FactNames Setting::folders() const {
  FactNames names;
  for (const auto& [name, value] : facts) names.insert(name);
  names.erase(kSourceFact);
  return names;
}

}  // namespace cukiln::compile
