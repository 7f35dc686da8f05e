// Toolkits in the remote cache: each root as one archive, and what each request came to. Trouble
// with the remote is never an error, since the source is still there.
#pragma once
#include <optional>

#include "toolkit/pin.h"
#include "toolkit/toolkit.h"

namespace cukiln::toolkit {

/// From the first of `sources` for which another machine has left one.
std::optional<Pin> fetch_pin(const Spec& spec, const Strings& sources, const Request& request);
/// Unpacks the root of that name into `folder`. False, with no folder, if it is missing or damaged.
bool fetch_root(const Pin& pin, const Request& request, const std::string& name,
                const fs::path& folder);
/// Uploads the root and its pin, unless this machine knows that the remote has them.
void share_root(const Pin& pin, const Request& request, const fs::path& root);

}  // namespace cukiln::toolkit
