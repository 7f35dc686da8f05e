// What became of each compile: counted for `cache stats`, and listed for `cache explain`.
#pragma once
#include <map>
#include <string>
#include <vector>

#include "base/hash.h"
#include "compile/wiring.h"

namespace cukiln::compile {

enum class Verdict { kHit, kDeviceReused, kMiss, kUncached };

/// When something ran, in milliseconds.
struct Span {
  std::string name;         ///< Of a step, such as "cicc compute_90".
  std::uint64_t start = 0;  ///< Since 1970.
  std::uint64_t length = 0;
};
/// Now, as Span::start counts.
std::uint64_t milliseconds_now();
inline std::uint64_t milliseconds_since(std::uint64_t start) {
  return std::max(milliseconds_now(), start) - start;
}

struct Event {
  Verdict verdict = Verdict::kUncached;
  bool nvcc = true;
  bool remote = false;  ///< The remote supplied what was reused.
  std::uint64_t saved_ms = 0;
  std::string source;  ///< Absolute.
  std::string reason;  ///< Why it was not a hit.
  Digest invocation;   ///< Its Invocation's key; empty if it was not cached.
  Span span;           ///< For an uncached compile, it ends where the plain compiler takes over.
  std::vector<Span> steps;  ///< Those that ran.
};

std::string_view name_of(Verdict verdict);

/// Counts the event for the store and for $CUKILN_TALLY. Never fails.
void record(const Event& event);
/// Adds it to a file for read_events. Never fails.
void append_event(const fs::path& file, const Event& event);
/// The last few thousand, oldest first.
std::vector<Event> recent_events();
/// Those of the build that had this file as $CUKILN_TALLY, in the order in which they ended.
std::vector<Event> read_events(const fs::path& file);
/// The counts since the store was made or zeroed.
Tally total_tally();
void zero_tally();
/// The counts by the names that `cache stats --json` gives them.
std::map<std::string, std::uint64_t> named_counts(const Tally& tally);

}  // namespace cukiln::compile
