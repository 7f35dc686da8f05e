#include "bundle/prebuilt.h"

#include <algorithm>

#include "base/glob.h"
#include "build/build_tree.h"
#include "bundle/open.h"
#include "config/placeholders.h"
#include "cuda/version.h"
#include "platform/build_host.h"

namespace cukiln::bundle {
namespace {

bool is_of(const std::string& cuda, const std::string& wanted) {
  const auto version = cuda::Version::parse(cuda);
  return version && version->within(*cuda::Version::parse(wanted));
}

}  // namespace

std::optional<build::Products> take_prebuilt(const config::Config& config, const plan::Job& job,
                                             std::span<const build::Products> needed,
                                             const project::Sources& sources,
                                             const build::Options& options) {
  const config::Build& table = config.build(job.name);
  const auto entry = std::ranges::find_if(
      table.prebuilt, [&](const auto& choice) { return is_of(job.cuda, choice.first); });
  if (entry == table.prebuilt.end()) return std::nullopt;

  plan::Job without_toolkit = job;
  without_toolkit.needs_toolkit = false;
  const project::Snapshot snapshot = project::take_snapshot(config, sources);
  const project::SourceCopy copy({config.project}, job.id, snapshot, {});
  copy.remove_generated_files();
  build::Session session(config, without_toolkit, table, options, {},
                         copy.get_path(config.project));
  session.run_setup();
  const std::string pattern = config::fill_in(entry->second, session.placeholders);
  std::vector<fs::path> archives = expand_glob(session.project, pattern);
  if (archives.empty()) archives = expand_glob(config.project, pattern);
  std::erase_if(archives, [&](const fs::path& archive) {
    const Manifest manifest = read_manifest(archive);
    return manifest.name != job.name || manifest.platform != job.platform ||
           manifest.python != job.python || !is_of(manifest.cuda, entry->first);
  });
  if (archives.size() != 1) {
    throw Error({.message = fmt("`{}` in `prebuilt` names {} of [build.{}] for this cell", pattern,
                                count_of(archives.size(), "bundle"), job.name),
                 .place = table.place,
                 .hint = "put one there from the .cukiln/bundles of an earlier run, with the same "
                         "platform, CUDA and Python"});
  }

  build::BuildTree tree(session, snapshot, nullptr, {});
  tree.claim({archives.front(), platform::change_stamp(archives.front())});
  const fs::path folder = session.tree / "prebuilt";
  if (!fs::exists(folder)) {
    const TempDir scratch(session.tree);
    fs::rename(open(archives.front(), scratch.path() / "bundle").root, folder);
  }
  tree.commit();
  const Manifest manifest = open_folder(folder).manifest;
  build::Products products = build::inherit(needed);
  const fs::path original =
      project::to_checkout_path(archives.front(), {config.project}, snapshot.root);
  project::InputReader(config).add_path(products.inputs, project::InputKind::kFile, original);
  // Its other outputs and wheels are that run's builds of what this run builds itself.
  for (const auto& [name, path] : manifest.outputs) {
    const bool own = table.outputs.on(job.platform).contains(name) ||
                     (table.kind == "wheel" && (name == "wheel" || name == "sdist"));
    if (own || !products.outputs.contains(name)) products.outputs[name] = path;
  }
  if (!manifest.wheels.empty()) products.wheels.insert(products.wheels.begin(), manifest.wheels[0]);
  products.library_dirs.append_range(manifest.library_dirs);
  products.cuda = manifest.cuda;
  products.notes = {"taken from " + fs::proximate(original).string()};
  return products;
}

}  // namespace cukiln::bundle
