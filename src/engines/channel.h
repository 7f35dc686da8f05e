// Messages between cukiln and its copy on an SSH host. Both ends are the same executable.
//
// Each is a line "@cukiln VERB SIZE WORD" and SIZE bytes. Other lines, such as the greeting of a
// login script, are passed over.
#pragma once
#include <mutex>
#include <optional>
#include <string>

#include "platform/link.h"

namespace cukiln::engines {

/// The host takes a client that has been silent for `kPatience` to be gone.
inline constexpr std::chrono::seconds kHeartbeat{5};
inline constexpr std::chrono::seconds kPatience{60};

struct Message {
  std::string verb;  ///< Empty once the other end is gone.
  std::string word;
  std::string body;
};

class Channel {
 public:
  explicit Channel(platform::Link link) : link_(std::move(link)) {}

  /// Safe to call from many threads. A broken link shows in `receive`.
  void send(std::string_view verb, std::string_view word = "", std::string_view body = "");
  void send_raw(std::string_view bytes);
  void stop_sending();
  /// Passes over heartbeats.
  Message receive(std::optional<std::chrono::milliseconds> patience = {});

 private:
  platform::Link link_;
  std::mutex sending_;
  std::string unread_;
};

}  // namespace cukiln::engines
