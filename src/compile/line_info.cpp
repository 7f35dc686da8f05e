#include "compile/line_info.h"

#include <fstream>

#include "compile/words.h"
#include "platform/file_status.h"

namespace cukiln::compile {
namespace {

std::string leb128(std::uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

bool update_source_time(std::string& cubin, const SourceTime& file, std::uint64_t before) {
  if (before == file.seconds) return true;
  // An entry of DWARF's file table: the name, the number of its folder, the time and the size.
  const std::string name = fs::path(file.path).filename().string() + '\0';
  const std::string old_end = leb128(before) + leb128(file.size);
  const std::string new_end = leb128(file.seconds) + leb128(file.size);
  bool found = false;
  for (std::size_t at = 1;
       old_end.size() == new_end.size() && (at = find_text(cubin, old_end, at)) != kNowhere; ++at) {
    if (!std::string_view(cubin).substr(0, at - 1).ends_with(name)) continue;
    cubin.replace(at, new_end.size(), new_end);
    found = true;
  }
  return found;
}

}  // namespace

std::vector<SourceTime> source_times(const fs::path& ptx) {
  std::vector<SourceTime> files;
  std::ifstream input(ptx);
  for (std::string line; std::getline(input, line);) {
    if (!trim(line).starts_with(".file")) continue;
    const Strings pieces = split(line, '"');
    if (pieces.size() != 3 || !pieces[1].starts_with('/') || line.contains('\\')) {
      throw Uncacheable("its line information has a name that is not a plain, absolute path");
    }
    const platform::FileStatus status = platform::status_of(pieces[1]);
    files.push_back({.path = pieces[1], .seconds = status.modified, .size = status.size});
  }
  return files;
}

std::string times_text(const std::vector<SourceTime>& files) {
  std::string text;
  for (const SourceTime& file : files) text += std::to_string(file.seconds) + "\n";
  return text;
}

bool update_source_times(const fs::path& cubin, const std::vector<SourceTime>& files,
                         const std::string& before) {
  if (before == times_text(files)) return true;
  const std::vector<std::string_view> times = lines(before);
  std::string bytes = read_file(cubin);
  for (std::size_t i = 0; i < files.size(); ++i) {
    // Entries hold only the last part of a name, so two files that end alike could be confused.
    const std::string name = fs::path(files[i].path).filename();
    const auto alike = [&](const SourceTime& other) {
      return other.size == files[i].size && other.path.ends_with(name);
    };
    if (std::ranges::count_if(files, alike) != 1 ||
        !update_source_time(bytes, files[i],
                            parse_number<std::uint64_t>(times.at(i)).value_or(0))) {
      return false;
    }
  }
  write_file(cubin, bytes);
  return true;
}

}  // namespace cukiln::compile
