// The local store with the remote behind it. Trouble with either is a miss, never an error.
#pragma once
#include <atomic>
#include <optional>

#include "store/local.h"
#include "store/remote.h"

namespace cukiln::store {

/// $CUKILN_HOME/cache.
fs::path cache_folder();

class Store {
 public:
  enum class Reach { kLocal, kShared };

  /// $CUKILN_REMOTE and $CUKILN_CACHE_SIZE overrule the arguments.
  explicit Store(const std::string& remote = "", std::optional<std::uint64_t> size = {});

  /// What the remote supplies is kept locally too.
  [[nodiscard]] std::optional<Entry> find(const Digest& key, Reach reach = Reach::kShared) const;
  /// The remote's entry, whatever the local one holds.
  [[nodiscard]] std::optional<Entry> fetch(const Digest& key) const {
    return Entry::parse(key, download(key));
  }
  /// What the remote has under this name, unchecked. Empty if it has nothing.
  [[nodiscard]] std::string download(const Digest& name) const;
  /// Checks what was downloaded, and keeps it locally.
  [[nodiscard]] std::optional<Entry> adopt(const Digest& key, std::string bytes) const;
  /// A shared entry is queued for the remote.
  void put(const Digest& key, EntryWriter& entry, Reach reach = Reach::kShared) const;

  /// Queues a stored entry for the remote, under any name.
  void share(const Digest& key, const Digest& name) const;

  /// Hands what this object queued to a process that outlives this one.
  void upload_in_background() const;
  /// Empties the queue. Returns how many entries the remote did not take.
  std::size_t upload_queue(bool wait_for_others) const;

  [[nodiscard]] const LocalStore& local() const { return local_; }
  [[nodiscard]] const std::optional<Remote>& remote() const { return remote_; }

 private:
  LocalStore local_;
  std::optional<Remote> remote_;
  mutable std::atomic<bool> queued_ = false;
};

/// Waits for the background uploads to every remote.
void wait_for_uploads();

}  // namespace cukiln::store
