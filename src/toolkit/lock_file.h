// A project's cukiln.lock, and its pending pins: those that jobs used and the lock lacks. They are
// kept in .cukiln/pending.lock, so that no job changes a file that a build can see.
#pragma once
#include <vector>

#include "plan/plan.h"
#include "toolkit/pin.h"
#include "toolkit/toolkit.h"

namespace cukiln::toolkit {

/// Returns no pin if there is no lock. Throws if there is one that cannot be read.
std::vector<Pin> read_lock(const fs::path& project);
/// Returns no pin if the file is missing or corrupt.
std::vector<Pin> read_pending_pins(const fs::path& project);
/// Replaces the lock with `pins`, and discards the pending pins.
void write_lock(const fs::path& project, std::vector<Pin> pins);
/// Records a pin that the lock lacks where `request.new_pins` says. It replaces a pin of the same
/// name, CUDA version and platform there.
void record_new_pin(const Pin& pin, const Request& request);

/// Returns the pins of the lock and then the pending pins, without duplicates.
std::vector<Pin> read_all_pins(const fs::path& project);
/// Whether the lock or the bundle of `context` pins a tool such as "python@3.12".
bool is_tool_pinned(const std::string& tool, const Request& context);

}  // namespace cukiln::toolkit
