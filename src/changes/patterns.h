// Holding changed paths against the patterns of the config.
#pragma once
#include <span>

#include "changes/checkout.h"

namespace cukiln::changes {

/// In normal form, with forward slashes and none at its end.
std::string tidied(const std::string& pattern);
/// Whether the pattern names the file, or a folder that holds it.
bool covers(const std::string& pattern, std::string_view path);
/// The places in `changes`, which are sorted, of those that the pattern covers.
std::vector<std::size_t> covered(const std::string& pattern, std::span<const Change> changes);
/// Whether the pattern may name something in `folder`, which ends in a slash.
bool reaches_into(const std::string& pattern, std::string_view folder);
/// The patterns, and where the sorted `links` lead that they cover or pass through.
Strings through_links(const fs::path& project, Strings patterns, std::span<const Change> links);
/// By `changes.ignore`. As in .gitignore, a pattern with no `/` holds in every folder.
std::vector<bool> ignored(const config::Config& config, std::span<const Change> changes);
/// The `files` of every test of a build. They share its bundle.
Strings files_bundled_with(const config::Config& config, const std::string& build);
/// Returns the `files` that a test can read: its own, and those that share its bundle.
Strings list_readable_patterns(const config::Config& config, const config::Test& test);

}  // namespace cukiln::changes
