// $CUKILN_HOME/toolkits. Work happens in .staging and ends with one rename, so whatever has its
// final name is whole.
//
//   cuda-12.8-conda-linux-64-0123456789ab/   a root, named after the packages in it
//   .packages/SHA256/                        an unpacked archive, which roots share by hard links
//   .downloads/SHA256                        as much of an archive as has come
//   .resolved/                               what each request came to, so that it needs no network
#pragma once
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "platform/file_lock.h"
#include "toolkit/pin.h"

namespace cukiln::toolkit {

fs::path store_dir();
fs::path package_dir(const Package& package);
fs::path download_path(const Package& package);
/// Waits for a lock that covers every process using this store.
platform::FileLock lock(const std::string& name);

/// A folder in the making. It holds the lock of its name, and clears what a killed process left.
class Staging {
 public:
  explicit Staging(const std::string& name);

  /// Does not exist at first.
  [[nodiscard]] fs::path path() const { return folder_->path() / "root"; }
  /// Renames it to `destination`, replacing what is there.
  void publish(const fs::path& destination) const;

 private:
  platform::FileLock lock_;
  std::optional<TempDir> folder_;
};

/// Removes a folder of the store, after taking it out of sight in one step.
void discard(const fs::path& folder);

/// What a finished root says of itself.
struct Entry {
  fs::path root;
  std::string name;     ///< As Spec::name.
  std::string asked;    ///< The CUDA version as it was first asked for: "12.8.1".
  std::string cuda;     ///< The release: "12.8".
  std::string version;  ///< nvcc's own; empty for a tool.
  std::string source;
  std::string platform;
  Strings components;
  Strings quirks;
  Strings packages;  ///< Their digests.
};

/// The last step in making a root: it also seals it.
void write_entry(const fs::path& folder, const Entry& entry);
/// Nothing unless `root` is a root of a store.
std::optional<Entry> read_entry(const fs::path& root);
/// The same, and nothing if it was damaged since.
std::optional<Entry> intact_entry(const fs::path& root);
std::vector<Entry> list_entries();
/// Removes the root, and the unpacked archives that no other root uses.
void remove_entry(const Entry& entry);

/// A folder that has these links and nothing else, so that it can go on PATH and hide nothing. On
/// Windows, where a program needs the DLLs beside it, it is the folder of the first target.
/// If the store is not writable, it is in the workspace of `project`, unless that is empty.
fs::path folder_of_links(const std::map<std::string, fs::path>& links, const fs::path& project);

std::optional<Pin> recall_pin(const Spec& spec, const std::string& source);
void remember_pin(const Pin& pin);

}  // namespace cukiln::toolkit
