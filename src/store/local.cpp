#include "store/local.h"

#include <algorithm>

#include "base/text.h"
#include "platform/file_lock.h"
#include "platform/shared_file.h"

namespace cukiln::store {

fs::path LocalStore::path_of(const Digest& key) const {
  return folder_ / "entries" / key.substr(0, 2) / key.substr(2);
}

std::optional<Entry> LocalStore::find(const Digest& key) const {
  const fs::path path = path_of(key);
  auto bytes = read_if_present(path);
  auto entry = bytes ? Entry::parse(key, std::move(*bytes)) : std::nullopt;
  if (entry) platform::touch(path);
  return entry;
}

bool LocalStore::touch(const Digest& key) const { return platform::touch(path_of(key)); }

void LocalStore::put(const Digest& key, std::string_view bytes) const {
  replace_file(path_of(key), bytes);
  if (add_to_size(static_cast<std::int64_t>(bytes.size())) <= limit_) return;
  if (const auto lock = platform::FileLock::try_acquire(folder_ / "trim.lock")) {
    std::ignore = trim_under_lock();
  }
}

void LocalStore::remove(const Digest& key) const { fs::remove(path_of(key)); }

std::uint64_t LocalStore::size() const {
  return parse_number<std::uint64_t>(read_if_present(folder_ / "size").value_or("")).value_or(0);
}

std::uint64_t LocalStore::add_to_size(std::int64_t bytes) const {
  std::int64_t total = 0;
  platform::change_shared_file(folder_ / "size", [&](std::string& text) {
    // A damaged count sets off a trim, which counts afresh.
    const auto before = text.empty() ? 0 : parse_number<std::int64_t>(text).value_or(limit_ + 1);
    total = std::max<std::int64_t>(before + bytes, 0);
    text = std::to_string(total);
  });
  return total;
}

std::uint64_t LocalStore::trim() const {
  const auto lock = platform::FileLock::acquire(folder_ / "trim.lock");
  return trim_under_lock();
}

std::uint64_t LocalStore::trim_under_lock() const {
  struct File {
    fs::file_time_type used;
    std::uint64_t size;
    std::string path;
  };
  const std::uint64_t counted = add_to_size(0);
  const auto abandoned = fs::file_time_type::clock::now() - std::chrono::hours(1);
  std::vector<File> files;
  std::uint64_t total = 0;
  fs::create_directories(folder_ / "entries");
  for (const auto& found : fs::recursive_directory_iterator(folder_ / "entries")) {
    std::error_code gone;
    File file{
        .used = found.last_write_time(gone), .size = found.file_size(gone), .path = found.path()};
    if (gone) continue;
    if (!file.path.ends_with(".tmp")) {
      total += file.size;
      files.push_back(std::move(file));
    } else if (file.used < abandoned) {
      fs::remove(file.path, gone);
    }
  }
  std::ranges::sort(files, {}, &File::used);
  // Some room is left, or every new entry would set off another scan.
  for (const File& file : files) {
    if (total <= limit_ - limit_ / 10) break;
    if (std::error_code kept; fs::remove(file.path, kept)) total -= file.size;
  }
  add_to_size(static_cast<std::int64_t>(total - counted));
  return total;
}

}  // namespace cukiln::store
