// The queue for a remote is a folder of files, each named as on the remote and holding a local key.
#include "store/store.h"

#include <algorithm>

#include "base/error.h"
#include "base/parallel.h"
#include "platform/file_lock.h"
#include "platform/interrupt.h"
#include "platform/process.h"

namespace cukiln::store {
namespace {

constexpr std::uint64_t kDefaultSize = 20ULL << 30;
constexpr std::size_t kLargestEntry = 1ULL << 30;
constexpr std::size_t kUploadsAtOnce = 8;

std::uint64_t size_limit(std::optional<std::uint64_t> configured) {
  const std::string text = platform::variable("CUKILN_CACHE_SIZE");
  if (text.empty()) return configured.value_or(kDefaultSize);
  if (const auto size = parse_size(text)) return *size;
  throw Error({.message = fmt("CUKILN_CACHE_SIZE is `{}`, which is not a size", text),
               .hint = "write it like 20G or 500M",
               .exit = Exit::kUsage});
}

std::string remote_name(const Digest& key) {
  return fmt("cache/{}/{}", key.substr(0, 2), key.substr(2));
}

/// A full, read-only or failing disk costs only a hit.
void at_no_risk(const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception&) {
    return;
  }
}

Strings queued_names(const fs::path& state_folder) {
  Strings names;
  std::error_code no_queue;
  for (const auto& file : fs::directory_iterator(state_folder / "queue", no_queue)) {
    if (std::string name = file.path().filename(); name.size() == 64)
      names.push_back(std::move(name));
  }
  return names;
}

}  // namespace

fs::path cache_folder() { return platform::home() / "cache"; }

Store::Store(const std::string& remote, std::optional<std::uint64_t> size)
    : local_(cache_folder(), size_limit(size)) {
  if (const std::string address = remote_address(remote); !address.empty())
    remote_.emplace(address);
}

std::string Store::download(const Digest& name) const {
  std::string bytes;
  const auto keep = [&](std::string_view piece) {
    if (bytes.size() > kLargestEntry) throw Error("the remote sent an entry of over 1 GiB");
    bytes += piece;
  };
  if (!remote_ || !remote_->get(remote_name(name), keep)) bytes.clear();
  return bytes;
}

std::optional<Entry> Store::adopt(const Digest& key, std::string bytes) const {
  auto entry = Entry::parse(key, std::move(bytes));
  if (!entry) return std::nullopt;
  entry->from_remote = true;
  at_no_risk([&] { local_.put(key, entry->bytes()); });
  return entry;
}

std::optional<Entry> Store::find(const Digest& key, Reach reach) const {
  std::optional<Entry> entry;
  at_no_risk([&] { entry = local_.find(key); });
  return entry || reach == Reach::kLocal ? std::move(entry) : adopt(key, download(key));
}

void Store::put(const Digest& key, EntryWriter& entry, Reach reach) const {
  at_no_risk([&] { local_.put(key, std::move(entry).finish(key)); });
  if (reach == Reach::kShared) share(key, key);
}

void Store::share(const Digest& key, const Digest& name) const {
  if (!remote_ || !remote_->writable()) return;
  at_no_risk([&] { replace_file(remote_->state_folder() / "queue" / name, key); });
  queued_ = true;
}

void Store::upload_in_background() const {
  if (!queued_.exchange(false)) return;
  // If this fails, the next compile starts the uploads.
  at_no_risk([] {
    platform::start_detached({.argv = {platform::own_executable(), "cache", "flush", "--no-wait"}});
  });
}

std::size_t Store::upload_queue(bool wait_for_others) const {
  if (!remote_ || !remote_->writable()) return 0;
  const fs::path& state = remote_->state_folder();
  std::atomic<std::size_t> refused = 0;
  // Looks again after unlocking: whoever queued meanwhile has left the work to this process.
  do {
    const auto lock = wait_for_others ? platform::FileLock::acquire(state / "lock")
                                      : platform::FileLock::try_acquire(state / "lock");
    if (!lock) break;
    const Strings names = queued_names(state);
    parallel_for(names.size(), kUploadsAtOnce, [&](std::size_t index) {
      platform::throw_if_interrupted();
      const Digest& name = names[index];
      const Digest key = read_if_present(state / "queue" / name).value_or("");
      // Unqueued first, so that an entry replaced during its upload is sent again.
      fs::remove(state / "queue" / name);
      if (key.size() != name.size() || !fs::is_regular_file(local_.path_of(key))) return;
      if (!remote_->put(remote_name(name), local_.path_of(key))) ++refused;
    });
  } while (!queued_names(state).empty());
  return refused;
}

void wait_for_uploads() {
  std::error_code no_remotes;
  for (const auto& remote : fs::directory_iterator(cache_folder() / "remotes", no_remotes)) {
    // An uploader that has just been started needs a moment to take the lock.
    at_no_risk([&] {
      for (int tries = 0; tries < 100; ++tries) {
        if (const auto lock = platform::FileLock::acquire(remote.path() / "lock");
            queued_names(remote).empty())
          break;
        platform::pause_for(std::chrono::milliseconds(20));
      }
    });
  }
}

}  // namespace cukiln::store
