// Collects the inputs of a finished job that are not sources, for its fingerprint.
#pragma once
#include "build/build_tree.h"
#include "build/products.h"

namespace cukiln::build {

/// Returns the states of the files that a job read in its copy.
project::InputStates collect_copy_inputs(const config::Config& config,
                                         const project::Snapshot& snapshot,
                                         const project::SourceCopy& copy);
/// Adds to `products.inputs` those, what `products.observed` lists, and the variables that the
/// build can have read.
void collect_build_inputs(const Session& session, const BuildTree& tree, Products& products);

}  // namespace cukiln::build
