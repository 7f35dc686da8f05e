#include "toolkit/layout.h"

#include <algorithm>

#include "base/glob.h"

namespace cukiln::toolkit {
namespace {

bool is_there(const fs::path& path) { return fs::exists(fs::symlink_status(path)); }

void link_if_missing(const fs::path& link, const fs::path& target) {
  if (is_there(link) || !fs::exists(target)) return;
  fs::create_directories(link.parent_path());
  fs::create_symlink(target.lexically_relative(link.parent_path()), link);
}

void mirror(const fs::path& from, const fs::path& to, const fs::path& root, bool headers) {
  if (fs::is_symlink(from) && fs::read_symlink(from).is_relative() && stays_within(from, root)) {
    return fs::copy_symlink(from, to);
  }
  headers = headers || from.filename() == "include";
  if (fs::is_directory(from) && !fs::is_symlink(from)) {
    fs::create_directory(to);
    for (const fs::path& child : fs::directory_iterator(from)) {
      mirror(child, to / child.filename(), root, headers);
    }
  } else if (fs::is_regular_file(from) && (headers || platform::program_name(from) == "nvcc")) {
    fs::copy_file(from, to);
  } else if (fs::is_directory(from) && headers) {
    fs::copy(from, to, fs::copy_options::recursive);
  } else {
    fs::create_symlink(from, to);
  }
}

/// conda puts cuDNN and NCCL at the top, among libraries such as its own libstdc++, and the rest of
/// CUDA in the target folder.
void gather_in_target(const fs::path& root, const fs::path& target) {
  if (fs::is_symlink(root / "include")) return;
  for (const char* pattern : {"include/cudnn*", "include/nccl*", "lib/libcudnn*", "lib/libnccl*"}) {
    for (const fs::path& file : expand_glob(root, pattern)) {
      const fs::path place = target / file.lexically_relative(root);
      if (!is_there(place)) fs::rename(file, place);
    }
  }
  fs::remove_all(root / "include");
}

/// Wheels cannot hold links, so they have libcublas.so.13 and no libcublas.so to link against.
void add_linker_names(const fs::path& folder) {
  for (const fs::path& library : expand_glob(folder, "lib*.so.*")) {
    const std::string name = library.filename();
    link_if_missing(folder / name.substr(0, name.find(".so.") + 3), library);
  }
}

}  // namespace

bool stays_within(const fs::path& path, const fs::path& root) {
  std::error_code loop;
  return is_within(fs::weakly_canonical(path, loop), root);
}

Error wrong_digest(const std::string& what, const Digest& expected, const Digest& found) {
  return Error({.message = fmt("{} has the wrong SHA-256 checksum", what),
                .cause = fmt("expected {}, found {}", expected, found),
                .hint = "check the mirror; if the package was replaced on purpose, run "
                        "`cukiln toolkit lock --update`"});
}

void link_tree(const fs::path& from, const fs::path& to) {
  if (is_there(to) && !fs::is_directory(fs::symlink_status(to))) {
    throw Error(fmt("one archive has a folder `{}` where another has a file or a link",
                    to.filename().string()));
  }
  fs::create_directories(to);
  for (const fs::directory_entry& entry : fs::directory_iterator(from)) {
    const fs::path place = to / entry.path().filename();
    if (!entry.is_symlink() && entry.is_directory()) {
      link_tree(entry.path(), place);
      continue;
    }
    std::error_code error;
    fs::create_hard_link(entry.path(), place, error);
    // Some shared file systems have no hard links.
    if (error && !is_there(place)) fs::copy(entry.path(), place, fs::copy_options::copy_symlinks);
  }
}

void refuse_outward_links(const fs::path& root) {
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(root)) {
    if (!entry.is_symlink()) continue;
    const fs::path target = entry.path().parent_path() / fs::read_symlink(entry);
    if (stays_within(target, root)) continue;
    throw Error(fmt("an archive holds the link `{}`, which leads out of its folder",
                    entry.path().lexically_relative(root).string()));
  }
}

void mirror_toolkit(const fs::path& from, const fs::path& to) {
  fs::create_directories(to);
  // The rest of a conda environment is none of the toolkit's business.
  const bool conda = fs::exists(from / "conda-meta");
  for (const fs::path& child : fs::directory_iterator(from)) {
    const std::string name = child.filename();
    if (std::ranges::contains(Strings{"bin", "nvvm", "targets"}, name) ||
        (!conda && (name == "include" || name == "lib" || fs::is_symlink(child)))) {
      mirror(child, to / name, from, false);
    } else if (!conda || (name != "include" && name != "lib64")) {
      fs::create_symlink(child, to / name);
    }
  }
}

fs::path target_dir(const fs::path& root) {
  for (const char* name : {"x86_64-linux", "sbsa-linux", "aarch64-linux"}) {
    if (fs::exists(root / "targets" / name / "include")) return root / "targets" / name;
  }
  return root;
}

void complete_layout(const fs::path& root, const std::string& platform) {
  if (!platform.starts_with("linux")) return;
  const fs::path target = target_dir(root);
  // A copy or an overlay may link to folders of the original, which must not be written to.
  const auto is_own = [&](const fs::path& folder) { return stays_within(folder, root); };
  if (target != root && fs::exists(root / "conda-meta") &&
      std::ranges::all_of(Paths{root / "conda-meta", root / "lib", target}, is_own)) {
    gather_in_target(root, target);
  }
  link_if_missing(root / "include", target / "include");
  link_if_missing(root / "lib64", target / "lib");
  if (is_own(target / "lib")) add_linker_names(target / "lib");
  if (!is_own(root / "bin")) return;
  for (const char* pattern : {"nsight-compute/ncu", "nsight-compute/nsight-compute/*/ncu"}) {
    for (const fs::path& ncu : expand_glob(root, pattern)) link_if_missing(root / "bin/ncu", ncu);
  }
}

Paths library_dirs(const fs::path& root) {
  if (root == "/usr") return {};
  const fs::path target = target_dir(root);
  Paths folders;
  // DLLs moved from bin/ in CUDA 13, to another folder in the wheels than in the archives.
  Paths usual = fs::exists(root / "bin/nvcc.exe") || kWindows
                    ? Paths{root / "bin",       root / "bin/x64", root / "bin/x86_64",
                            root / "bin/arm64", root / "lib",     root / "lib/x64"}
                    : Paths{root / "lib64", target / "lib"};
  usual.push_back(root / "extras/CUPTI/lib64");
  for (const fs::path& folder : usual) {
    const auto same = [&](const fs::path& other) { return fs::equivalent(folder, other); };
    if (fs::exists(folder) && std::ranges::none_of(folders, same)) folders.push_back(folder);
  }
  return folders;
}

}  // namespace cukiln::toolkit
