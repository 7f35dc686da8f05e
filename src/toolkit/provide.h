// From a spec to a root in the store, by the first of these that knows the packages: the project's
// lock, the store's memory, the remote cache, the sources.
#pragma once
#include <optional>

#include "toolkit/store.h"
#include "toolkit/toolkit.h"

namespace cukiln::toolkit {

/// Throws with Exit::kUsage for a version or platform that cannot exist.
Spec toolkit_spec(const Request& request);
Spec tool_spec(const std::string& tool, const Request& context);

/// What the bundle or the project's lock pins for it, if that is from a source that the request
/// allows.
std::optional<Pin> pinned(const Spec& spec, const Request& request);
/// The same, from the project's pending pins.
std::optional<Pin> find_pending_pin(const Spec& spec, const Request& request);
/// Asks the sources afresh. It installs only from those that cannot answer without.
Pin resolve(const Spec& spec, const Request& request);
/// Also records a pin that the lock lacks. A failure to install has Exit::kIncomplete.
Entry provide(const Spec& spec, const Request& request);

}  // namespace cukiln::toolkit
