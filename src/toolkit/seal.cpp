// The seal is a checksum of the rest of itself, then a row and a name for each file. It is in this
// machine's byte order, and read for every job, which is why it is not text.
#include "toolkit/seal.h"

#include <lzma.h>

#include <algorithm>
#include <atomic>
#include <vector>

#include "base/error.h"
#include "base/parallel.h"
#include "platform/file_status.h"
#include "platform/system.h"

namespace cukiln::toolkit {
namespace {

constexpr std::string_view kSealName = "cukiln-seal";

struct Row {
  std::uint64_t stamp = 0;
  std::uint32_t checksum = 0;
  std::uint32_t name_size = 0;
};

struct File {
  Row row;
  std::string name;
};

// Against accidents, not forgers, and ten times as fast as SHA-256.
std::uint32_t checksum(std::string_view bytes, std::uint32_t before = 0) {
  return lzma_crc32(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size(), before);
}

std::uint32_t checksum_of(const fs::path& file) {
  if (fs::is_symlink(file)) return checksum(fs::read_symlink(file).native());
  // A copy that drops modes, as a CI artifact does, leaves an nvcc that cannot start.
  std::error_code missing;
  auto sum =
      static_cast<std::uint32_t>(fs::status(file, missing).permissions() & fs::perms::owner_exec);
  read_in_pieces(file, [&](std::string_view piece) { sum = checksum(piece, sum); });
  return sum;
}

template <class Value>
std::string_view bytes_of(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

void write_seal(const fs::path& folder, const std::vector<File>& files) {
  std::string body;
  for (const File& file : files) body.append(bytes_of(file.row)).append(file.name);
  replace_file(folder / kSealName, std::string(bytes_of(checksum(body))) + body);
}

std::optional<std::vector<File>> read_seal(const fs::path& folder) {
  const std::string text = read_if_present(folder / kSealName).value_or("");
  std::string_view rest = std::string_view(text).substr(std::min<std::size_t>(text.size(), 4));
  if (rest.empty() || !text.starts_with(bytes_of(checksum(rest)))) return std::nullopt;
  std::vector<File> files;
  while (!rest.empty()) {
    File& file = files.emplace_back();
    rest.remove_prefix(rest.copy(reinterpret_cast<char*>(&file.row), sizeof file.row));
    file.name = rest.substr(0, file.row.name_size);
    rest.remove_prefix(file.name.size());
  }
  return files;
}

}  // namespace

void seal(const fs::path& folder, const std::function<bool(const fs::directory_entry&)>& covers) {
  std::vector<File> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (!entry.is_symlink() && !entry.is_regular_file()) continue;
    std::string name = entry.path().native().substr(folder.native().size() + 1);
    // Python rewrites its compiled files when it likes.
    if (name == kSealName || name.ends_with(".pyc") || (covers && !covers(entry))) continue;
    files.push_back({{.name_size = static_cast<std::uint32_t>(name.size())}, std::move(name)});
  }
  parallel_for(files.size(), platform::core_count(), [&](std::size_t index) {
    File& file = files[index];
    file.row.stamp = platform::status_of(folder / file.name).stamp;
    file.row.checksum = checksum_of(folder / file.name);
  });
  write_seal(folder, files);
}

bool is_intact(const fs::path& folder) {
  auto files = read_seal(folder);
  if (!files) return false;
  const platform::Folder opened(folder);
  std::vector<File*> touched;
  bool restamped = false;
  for (File& file : *files) {
    const std::uint64_t stamp = opened.status_of(file.name).stamp;
    if (stamp == 0 || stamp != file.row.stamp) touched.push_back(&file);
    restamped = std::exchange(file.row.stamp, stamp) != stamp || restamped;
  }
  std::atomic<bool> intact = true;
  try {
    parallel_for(touched.size(), platform::core_count(), [&](std::size_t index) {
      if (checksum_of(folder / touched[index]->name) != touched[index]->row.checksum) {
        intact = false;
      }
    });
  } catch (const Error&) {
    return false;
  }
  try {
    if (intact && restamped) write_seal(folder, *files);
  } catch (const std::exception&) {
    return true;  // A read-only store is merely read again next time.
  }
  return intact;
}

}  // namespace cukiln::toolkit
