#include "bundle/open.h"

#include "base/archive.h"
#include "base/error.h"
#include "bundle/rescan.h"
#include "platform/console.h"

namespace cukiln::bundle {
namespace {

std::string manifest_text(const fs::path& archive) {
  std::string text;
  if (fs::is_regular_file(archive)) {
    visit_archive(archive, [&](const Member& first) {
      if (first.name == "manifest.json") text = first.read();
      return false;
    });
  }
  if (text.empty()) {
    throw Error(
        {.message = archive.string() + (fs::exists(archive) ? " is not a bundle" : " is missing"),
         .hint = "`cukiln build` leaves bundles in .cukiln/bundles",
         .exit = Exit::kUsage});
  }
  return text;
}

}  // namespace

Manifest read_manifest(const fs::path& archive) {
  const std::string text =
      fs::is_directory(archive) ? read_file(archive / "manifest.json") : manifest_text(archive);
  return parse_manifest(text, archive.string(), kRoot);
}

Bundle open(const fs::path& archive, const fs::path& folder) {
  // The manifest comes first, so that a foreign file is refused before any of it is written.
  Bundle bundle{.root = fs::weakly_canonical(fs::absolute(folder) / "project").parent_path()};
  const std::string text = manifest_text(archive);
  bundle.manifest = parse_manifest(text, archive.string(), bundle.root.string());
  extract_archive(archive, {.folder = folder});
  record_manifest_digest(bundle.root, text);
  fs::create_directories(bundle.project());
  return bundle;
}

Bundle open_folder(const fs::path& folder) {
  Bundle bundle{.root = fs::canonical(folder)};
  const fs::path file = bundle.root / "manifest.json";
  bundle.manifest = parse_manifest(read_file(file), file.string(), bundle.root.string());
  fs::create_directories(bundle.project());
  const Strings modified = rescan_bundle(bundle.root, bundle.manifest);
  if (!modified.empty()) {
    bundle.manifest.fingerprint = "modified";
    const std::size_t shown_count = std::min<std::size_t>(modified.size(), 5);
    console::status(
        "Warning",
        fmt("{} differs from its manifest in {} ({}), so the gate will not accept its results",
            folder.string(), count_of(modified.size(), "path"),
            join(std::span(modified).first(shown_count), ", ")),
        console::Tone::kWarning);
  }
  return bundle;
}

}  // namespace cukiln::bundle
