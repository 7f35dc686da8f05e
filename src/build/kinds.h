// The kinds of build. Each builds, and adds its tests and files to `products`.
#pragma once
#include "build/build_tree.h"
#include "build/products.h"
#include "build/session.h"

namespace cukiln::build {

void build_cmake(Session& session, const config::Build& table, BuildTree& tree, Products& products);
void build_cargo(Session& session, const config::Build& table, BuildTree& tree, Products& products);
void build_wheel(Session& session, const config::Build& table, BuildTree& tree, Products& products);
void build_command(Session& session, const config::Build& table, BuildTree& tree,
                   Products& products);

/// The build's `args`, with placeholders filled in.
Strings arguments_of(const Session& session, const config::Build& table);
/// Finds each of `outputs` in the first of `folders` that has it, or else by its name anywhere in
/// the build tree. An untracked file of the checkout counts only if the build wrote it. Throws if
/// one is missing.
void find_outputs(const Session& session, const config::Build& table, const BuildTree& tree,
                  const std::vector<fs::path>& folders, Products& products);

}  // namespace cukiln::build
