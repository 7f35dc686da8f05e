// How a build gets the compiler cache, and learns what it did.
#pragma once
#include <cstdint>
#include <optional>
#include <string>

#include "base/files.h"
#include "platform/system.h"

namespace cukiln::compile {

struct Wiring {
  fs::path nvcc;       ///< The toolkit's real nvcc; empty for a build with no toolkit.
  fs::path project;    ///< The folder of cukiln.toml, if there is one.
  std::string remote;  ///< `cache.remote`, made absolute; CUKILN_REMOTE overrules it.
  std::optional<std::uint64_t> size;  ///< `cache.size`, in bytes.
  fs::path tally;                     ///< A file that counts this build's compiles; see read_tally.
  fs::path fallback_directory;        ///< Gets the caching `nvcc` if CUKILN_HOME is not writable.
};

/// Puts a caching `nvcc` first on the PATH of `env`, and sets what the launcher reads. Returns the
/// path of that `nvcc`, which is the same from run to run. Tools that take a compiler launcher get
/// platform::own_executable() and the real compiler instead.
fs::path wire_cache(platform::Environment& env, const Wiring& wiring);

/// Each compile counts in exactly one of the first four.
struct Tally {
  std::uint64_t hits = 0;
  std::uint64_t device_reused = 0;
  std::uint64_t misses = 0;
  std::uint64_t uncached = 0;
  std::uint64_t remote_hits = 0;
  std::uint64_t saved_ms = 0;    ///< Compiler time that the cache spared.
  std::uint64_t nvcc_calls = 0;  ///< The compiles that were nvcc's, not a host compiler's.

  [[nodiscard]] std::uint64_t compiles() const { return hits + device_reused + misses + uncached; }
};

/// All zero if the file is missing. Remove the file before a build, to count that build alone.
Tally read_tally(const fs::path& file);

/// Waits until what the launchers queued for the remote is uploaded, or given up on.
void flush_uploads();

}  // namespace cukiln::compile
