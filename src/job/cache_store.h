// The one way to open the store of a project.
#pragma once
#include "config/config.h"
#include "store/store.h"

namespace cukiln::job {

/// Opens the store with the `[cache]` settings. A relative `remote` is resolved against `project`.
/// CUKILN_REMOTE and CUKILN_CACHE_SIZE override the settings.
inline store::Store open_store(const std::string& remote, const fs::path& project,
                               std::optional<std::uint64_t> size) {
  return store::Store(store::remote_address(remote, project), size);
}

inline store::Store open_store(const config::Config& config) {
  return open_store(config.cache_remote, config.project, config.cache_size);
}

}  // namespace cukiln::job
