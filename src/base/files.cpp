#include "base/files.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <random>

#include "base/error.h"
#include "base/stream.h"
#include "base/text.h"
#include "platform/allocation.h"

namespace cukiln {
namespace {

using stream::File;

constexpr std::size_t kPiece = 1 << 16;

void drain(const File& file, const fs::path& path, const Sink& sink) {
  std::array<char, kPiece> buffer;
  while (const std::size_t size = std::fread(buffer.data(), 1, buffer.size(), file.get())) {
    sink({buffer.data(), size});
  }
  if (std::ferror(file.get()) != 0) throw_errno("read " + path.string());
}

void write_in_pieces(const fs::path& path, const std::function<void(const Sink&)>& produce) {
  File file = stream::create(path, platform::Access::kWrite);
  // The C library would cut each large piece in two, and so keep the system from using large pages.
  std::setvbuf(file.get(), nullptr, _IONBF, 0);
  std::string held;
  produce([&](std::string_view piece) {
    if (!held.empty() || piece.size() < kPiece) piece = held.append(piece);
    if (piece.size() < kPiece) return;
    stream::put(file, path, piece);
    held.clear();
  });
  stream::put(file, path, held);
  stream::finish(std::move(file), path);
}

}  // namespace

void read_in_pieces(const fs::path& path, const Sink& sink) {
  const File file(platform::open_stream(path, platform::Access::kRead));
  if (!file) throw_errno("read " + path.string());
  drain(file, path, sink);
}

std::optional<std::string> read_if_present(const fs::path& path) {
  const File file(platform::open_stream(path, platform::Access::kRead));
  if (!file) return std::nullopt;
  std::string content;
  std::error_code no_size;
  if (const auto size = fs::file_size(path, no_size); !no_size) {
    content.resize_and_overwrite(size, [&](char* start, std::size_t /*room*/) {
      if (size > kPiece) platform::fault_in(start, size);
      return std::fread(start, 1, size, file.get());
    });
  }
  drain(file, path, [&](std::string_view piece) { content += piece; });
  return content;
}

std::string read_file(const fs::path& path) {
  auto content = read_if_present(path);
  if (!content) throw_errno("read " + path.string());
  return std::move(*content);
}

void write_file(const fs::path& path, std::string_view content) {
  write_in_pieces(path, [&](const Sink& sink) { sink(content); });
}

void replace_in_pieces(const fs::path& path, const std::function<void(const Sink&)>& produce) {
  const fs::path part = temporary_sibling(path);
  try {
    write_in_pieces(part, produce);
    fs::rename(part, path);
  } catch (...) {
    std::error_code ignored;
    fs::remove(part, ignored);
    throw;
  }
}

void replace_file(const fs::path& path, std::string_view content) {
  if (path.has_parent_path()) fs::create_directories(path.parent_path());
  replace_in_pieces(path, [&](const Sink& sink) { sink(content); });
}

void update_file(const fs::path& path, std::string_view content) {
  if (read_if_present(path) != content) replace_file(path, content);
}

fs::path temporary_sibling(const fs::path& path) {
  std::random_device random(kWindows ? "rand_s" : "/dev/urandom");
  return fmt("{}.{:08x}{:08x}.tmp", path.string(), random(), random());
}

bool is_within(const fs::path& path, const fs::path& folder) {
  const fs::path relative = path.lexically_normal().lexically_relative(folder.lexically_normal());
  return !relative.empty() && *relative.begin() != "..";
}

TempDir::TempDir(const fs::path& parent)
    : path_(temporary_sibling(fs::absolute(parent) / "cukiln")) {
  fs::create_directories(path_);
  fs::permissions(path_, fs::perms::owner_all);
}

TempDir::~TempDir() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace cukiln
