// Giving every source's files the same shape: bin/, include/ and lib64/ under one root.
#pragma once
#include <string>

#include "base/error.h"
#include "toolkit/toolkit.h"

namespace cukiln::toolkit {

Error wrong_digest(const std::string& what, const Digest& expected, const Digest& found);

/// Whether `path` is under `root` once its links are followed. `root` must have no link in it.
bool stays_within(const fs::path& path, const fs::path& root);
/// Hard-links the files of `from` into `to`. What is there already stays.
void link_tree(const fs::path& from, const fs::path& to);
/// Throws if a symbolic link under `root` leads out of it.
void refuse_outward_links(const fs::path& root);
/// Makes `to` stand for a toolkit that must not be changed: it gets copies of nvcc, which finds
/// everything from its own folder, and of the headers, and links to the rest.
void mirror_toolkit(const fs::path& from, const fs::path& to);

/// The folder that holds include/ and lib/ for nvcc: targets/x86_64-linux, or the root.
fs::path target_dir(const fs::path& root);
/// Adds the links that a root lacks. Only for one in cukiln's own store.
void complete_layout(const fs::path& root, const std::string& platform);
/// Where the toolkit's shared libraries are, unless the system finds them by itself.
Paths library_dirs(const fs::path& root);

}  // namespace cukiln::toolkit
