#include "init/project.h"

#include <algorithm>
#include <deque>

#include "base/encoding.h"

namespace cukiln::init {
namespace {

constexpr std::size_t kMostFiles = 100'000;
constexpr std::uintmax_t kLargestFile = 1 << 20;

bool is_foreign(const fs::path& folder) {
  static const Pattern names(
      R"((?i)\A(\..*|(third|3rd)[-_]?party|extern(als?)?|vendor|node_modules|.*\.egg-info)\z)");
  std::error_code unreadable;
  return names.found_in(folder.filename().string()) ||
         std::ranges::any_of(
             std::array{"CMakeCache.txt", "CACHEDIR.TAG", "pyvenv.cfg", "conda-meta"},
             [&](const char* mark) { return fs::exists(folder / mark, unreadable); });
}

}  // namespace

Project::Project(fs::path folder) : folder_(std::move(folder)) {
  for (std::deque<std::string> queue = {""}; !queue.empty() && files_.size() < kMostFiles;) {
    const std::string parent = std::move(queue.front());
    queue.pop_front();
    std::map<std::string, fs::path> entries;
    std::error_code unreadable;
    for (const auto& entry : fs::directory_iterator(folder_ / parent, unreadable)) {
      entries[parent + entry.path().filename().string()] = entry.path();
    }
    for (const auto& [name, path] : entries) {
      if (fs::is_regular_file(path, unreadable)) {
        files_.push_back(name);
      } else if (!fs::is_symlink(path, unreadable) && !is_foreign(path)) {
        queue.push_back(name + "/");
      }
    }
  }
}

bool Project::has(const std::string& file) const { return std::ranges::contains(files_, file); }

Strings Project::files(const std::string& pattern) const {
  const Pattern wanted(pattern);
  Strings found;
  std::ranges::copy_if(files_, std::back_inserter(found),
                       [&](const std::string& file) { return wanted.found_in(file); });
  return found;
}

std::string Project::read(const std::string& file) const {
  std::error_code missing;
  if (fs::file_size(folder_ / file, missing) > kLargestFile || missing) return "";
  return read_if_present(folder_ / file).and_then(plain_text).value_or("");
}

std::string Project::read_all(const std::string& pattern) const {
  std::string text;
  for (const std::string& file : files(pattern)) text += read(file) + "\n";
  return text;
}

Strings words_of(std::string_view text, std::string_view separators) {
  Strings words;
  for (std::size_t at = 0; (at = text.find_first_not_of(separators, at)) != text.npos;) {
    at += words.emplace_back(text.substr(at, text.find_first_of(separators, at) - at)).size();
  }
  return words;
}

std::string without_comments(std::string_view text) {
  std::string code;
  bool quoted = false;
  for (const std::string_view line : lines(text)) {
    std::size_t end = 0;
    for (; end < line.size() && (quoted || line[end] != '#'); ++end) {
      quoted ^= line[end] == '"';
      if (line[end] == '\\') ++end;
    }
    code.append(line.substr(0, end)).append("\n");
  }
  return code;
}

bool is_test_name(const std::string& name) {
  static const Pattern pattern(R"((?i)\A([\w-]*[-_])?(unit_?)?tests?([-_0-9][\w-]*)?(\.exe)?\z)");
  return pattern.found_in(name);
}

}  // namespace cukiln::init
