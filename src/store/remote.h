// Files shared between machines, by name: in a folder, over HTTP or WebDAV, or in an S3 bucket.
#pragma once
#include <atomic>
#include <functional>
#include <memory>
#include <string>

#include "base/files.h"
#include "base/text.h"

namespace cukiln::store {

/// One kind of server. Both calls throw when it cannot be reached or refuses.
struct Transport {
  /// False if there is no such file.
  std::function<bool(const std::string& name, const Sink& sink)> get;
  std::function<void(const std::string& name, const fs::path& file)> put;
};

class Remote {
 public:
  /// `address` is a folder, http(s)://…, or s3://bucket/prefix. Throws if it is none of them.
  /// Credentials, and whether this is a pull request, come from the environment.
  explicit Remote(const std::string& address);

  /// Streams the file `name`, such as "toolkits/<sha256>". False if it is missing or the remote
  /// failed, perhaps after a part was given: check what arrives against a digest.
  [[nodiscard]] bool get(const std::string& name, const Sink& sink) const;
  /// False if it was not stored. A pull request's files go where only that pull request looks.
  bool put(const std::string& name, const fs::path& file) const;

  [[nodiscard]] bool writable() const { return writable_; }
  /// A local folder for what is known of this remote, as this pull request or branch uses it.
  [[nodiscard]] const fs::path& state_folder() const { return state_folder_; }
  /// Why a request last failed. Empty if none has.
  [[nodiscard]] std::string last_failure() const;

 private:
  bool attempt(const char* kind, const std::function<bool()>& request) const;

  Transport transport_;
  Strings prefixes_;  ///< Where to read, in order. Writes go to the first.
  bool writable_;
  fs::path state_folder_;
  std::shared_ptr<std::atomic<int>> slow_misses_ = std::make_shared<std::atomic<int>>();
};

/// Returns the identifier of the pull request that the CI service is building; empty on a branch.
/// A process that has it in CUKILN_REMOTE_SCOPE uses the same part of the remote.
std::string get_remote_scope();
/// Returns the names of the variables that contain credentials for the remote at `address`.
Strings get_credential_names(const std::string& address);

/// $CUKILN_REMOTE if it is set, else `configured`, with a relative folder taken from `project`.
/// Empty means that there is no remote.
std::string remote_address(const std::string& configured = "", const fs::path& project = {});

}  // namespace cukiln::store
