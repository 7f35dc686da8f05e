// What `cukiln inspect` prints.
#pragma once
#include <optional>
#include <span>
#include <string>

#include "cuda/compat.h"

namespace cukiln::cuda {

/// Every image, and with a machine the verdict on each fatbin and on the whole.
std::string listing_json(std::span<const Fatbin> fatbins, const std::optional<Machine>& machine);
/// The same for people: fatbins that are alike share a line.
std::string listing_text(std::span<const Fatbin> fatbins, const std::optional<Machine>& machine);

}  // namespace cukiln::cuda
