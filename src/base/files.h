// Whole-file reading and writing. Failures throw an Error that names the file.
#pragma once
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "platform/os.h"

namespace cukiln {

/// Receives a stream piece by piece.
using Sink = std::function<void(std::string_view)>;

std::string read_file(const fs::path& path);
/// Nothing if the file cannot be opened.
std::optional<std::string> read_if_present(const fs::path& path);
void read_in_pieces(const fs::path& path, const Sink& sink);

/// Writes in place. The folder must exist.
void write_file(const fs::path& path, std::string_view content);
/// Readers see the old content or the new, never a part. Makes missing folders.
void replace_file(const fs::path& path, std::string_view content);
/// As replace_file, with what `produce` gives its sink. The folder must exist.
void replace_in_pieces(const fs::path& path, const std::function<void(const Sink&)>& produce);
/// As replace_file, but leaves an equal file and its time alone.
void update_file(const fs::path& path, std::string_view content);

/// `path` with a random suffix, for writing what will be renamed to `path`.
fs::path temporary_sibling(const fs::path& path);
/// Whether `path` is `folder` or under it, by their spelling alone.
bool is_within(const fs::path& path, const fs::path& folder);

/// A private folder, removed with all that it holds.
class TempDir {
 public:
  explicit TempDir(const fs::path& parent = fs::temp_directory_path());
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

}  // namespace cukiln
