// Fetching over HTTP, with retries, in a way that an interrupt can end at once.
#pragma once
#include <atomic>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>

#include "base/archive.h"
#include "toolkit/pin.h"

namespace cukiln::toolkit {

/// As parallel_for, while this thread watches for an interrupt and calls `tick`. After a failure or
/// an interrupt, the work under way is asked to stop.
void in_background(std::size_t count, std::size_t threads,
                   const std::function<void(std::size_t, const std::stop_token&)>& work,
                   const std::function<void()>& tick = {});

/// Nothing if the server says that there is no such file.
std::optional<std::string> fetch_text(const std::string& url, const std::stop_token& stop);

struct Download {
  std::string url;
  Package package;
  std::atomic<std::uint64_t>& progress;  ///< Set to the bytes that have come.
  /// Reads the bytes while they come, on another thread. It starts over if they prove wrong.
  std::function<void(const Source&)> consume;
};

/// Leaves the whole package at download_path, going on from whatever is there. Throws unless its
/// SHA-256 is right; only then does a failure of `consume` count.
void download(const Download& job, const std::stop_token& stop);

}  // namespace cukiln::toolkit
