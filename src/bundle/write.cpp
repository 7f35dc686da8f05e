#include "bundle/write.h"

#include "base/parallel.h"
#include "bundle/linkage.h"
#include "cuda/fatbin.h"
#include "platform/build_host.h"
#include "platform/file_status.h"
#include "platform/interrupt.h"

namespace cukiln::bundle {
namespace {

/// Smaller files gain more from sharing a frame.
constexpr std::uint64_t kWorthAFrame = 4 << 20;

std::vector<Image> images_in(const fs::path& file) {
  std::set<std::tuple<std::string, std::string, int>> distinct;
  for (const cuda::Fatbin& fatbin : cuda::read_fatbins(file)) {
    for (const cuda::Image& image : fatbin.images) {
      distinct.emplace(cuda::kind_name(image.kind), image.arch.name(), image.ptx_isa);
    }
  }
  std::vector<Image> images;
  images.reserve(distinct.size());
  for (const auto& [kind, arch, version] : distinct) images.push_back({kind, arch, version});
  return images;
}

/// Where the last bundle holds each file that has a frame of its own.
class Shelf {
 public:
  Shelf(fs::path record, fs::path archive)
      : record_(std::move(record)), archive_(std::move(archive)) {
    // Its first line vouches for the rest, and for the archive and the cukiln that wrote it.
    const std::string text = read_if_present(record_).value_or("");
    const std::size_t body = text.find('\n') + 1;
    if (text.starts_with(seal(text.substr(body))))
      before_ = parse_json(text.substr(body), record_.string());
  }

  /// Sets the file apart if it is worth it. Returns its digest if it need not be read.
  Digest consider(const std::string& name, const fs::path& path, Packing& packing) {
    if (!starts_with_any(name, {"lib/", "runtime/"})) return "";
    const platform::FileStatus status = platform::status_of(path);
    if (status.size < kWorthAFrame) return "";
    const std::uint64_t stamp = status.stamp;
    now_[name]["stamp"] = stamp;
    Frame& frame = packing.apart[name];
    if (stamp == 0 || !before_.contains(name) || before_[name]["stamp"] != stamp) return "";
    frame = {before_[name]["offset"], before_[name]["size"]};
    return before_[name]["digest"];
  }

  void save(const Frames& frames, const Manifest& manifest) {
    if (frames.empty()) return;  // An older record no longer fits the archive.
    for (const auto& [name, frame] : frames) {
      now_[name].update(
          {{"offset", frame.offset}, {"size", frame.size}, {"digest", manifest.files.at(name)}});
    }
    const std::string body = dump_json(now_);
    replace_file(record_, seal(body) + body);
  }

 private:
  [[nodiscard]] std::string seal(std::string_view body) const {
    Hasher hasher;
    for (const fs::path& file : {archive_, platform::own_executable()})
      hasher.field(platform::change_stamp(file));
    return hasher.field(body).digest() + "\n";
  }

  fs::path record_;
  fs::path archive_;
  Json before_;
  Json now_;
};

}  // namespace

void write_bundle(const project::Workspace& workspace, Manifest& manifest, Packing packing,
                  const Rpaths& rpaths) {
  const fs::path archive = workspace.bundle(manifest.id);
  fs::create_directories(archive.parent_path());
  const TempDir scratch(archive.parent_path());
  for (const auto& [name, tag] : rpaths) {
    const fs::path copy = scratch.path() / std::to_string(tag).append(sha256(name));
    fs::copy_file(packing.files.at(name), copy);
    fs::permissions(copy, fs::perms::owner_write, fs::perm_options::add);
    demote_rpath(copy, tag);
    packing.files[name] = copy;
  }
  Shelf shelf(workspace.state() / manifest.id / "frames", archive);
  Strings names;
  for (const auto& [name, path] : packing.files) {
    const fs::file_status status = fs::status(path);
    if (fs::is_directory(status)) {
      manifest.folders.insert(name);
      continue;
    }
    if ((status.permissions() & fs::perms::owner_exec) != fs::perms::none) {
      manifest.executables.insert(name);
    }
    manifest.files[name] = shelf.consider(name, path, packing);
    names.push_back(name);
  }
  manifest.links = packing.links;
  parallel_for(names.size(), platform::core_count(), [&](std::size_t index) {
    platform::throw_if_interrupted();
    const fs::path& path = packing.files.at(names[index]);
    if (Digest& digest = manifest.files.at(names[index]); digest.empty())
      digest = sha256_file(path);
    const auto binary = manifest.binaries.find(names[index]);
    if (binary != manifest.binaries.end()) binary->second.images = images_in(path);
  });
  packing.texts["manifest.json"] = to_json_text(manifest);
  shelf.save(write_tar_zst(archive, packing), manifest);
}

}  // namespace cukiln::bundle
