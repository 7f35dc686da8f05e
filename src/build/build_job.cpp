// Runs a build, in the checkout or in a copy of it.
//
// Only a CMake build with no `setup` starts in the checkout, since it has a directory of its own
// for its output. If files then appear in the checkout, either the build or the user wrote them.
// The build is repeated in a copy, which tells the two apart, and stays there while it generates
// files.
#include <algorithm>
#include <ranges>

#include "base/glob.h"
#include "build/build.h"
#include "build/job_inputs.h"
#include "build/kinds.h"
#include "config/placeholders.h"
#include "platform/console.h"

namespace cukiln::build {
namespace {

using project::Snapshot;

/// Removes the ignored files that `outputs` names, which a build by hand may have left.
void omit_outputs(const config::Config& config, const plan::Job& job, Snapshot& snapshot) {
  const config::Build& table = config.build(job.name);
  config::Variables placeholders = cell_placeholders(job, job.cuda);
  placeholders["project"] = config.project;
  for (const std::string& raw_pattern : table.outputs.on(job.platform) | std::views::values) {
    const fs::path pattern =
        config.project / table.dir / config::fill_in(raw_pattern, placeholders);
    const std::string relative_pattern =
        pattern.lexically_normal().lexically_relative(snapshot.root).generic_string();
    std::erase_if(snapshot.entries, [&](const auto& item) {
      const auto& [name, entry] = item;
      return !entry.is_source && !entry.is_tracked &&
             (glob_matches(relative_pattern, name) ||
              glob_matches(relative_pattern + "/**", name) ||
              relative_pattern.starts_with(name + "/"));
    });
  }
}

void warn_of_unmatched_inputs(const config::Config& config, const config::Build& table,
                              Products& products) {
  for (const std::string& pattern : table.inputs) {
    if (!expand_glob(config.project, pattern).empty()) continue;
    products.notes.push_back(
        fmt("`{}` in `inputs` of [build.{}] matches no file", pattern, table.name));
  }
}

/// `copy` is null for the checkout. `on_finished` is called before the inputs are read.
Products run_build_system(const config::Config& config, const plan::Job& job, Products products,
                          const Options& options, const Snapshot& snapshot,
                          const project::SourceCopy* copy,
                          const std::function<void()>& on_finished) {
  const config::Build& table = config.build(job.name);
  if (copy != nullptr) products.project_copy = copy->get_path(config.project);
  Session session(config, job, table, options, {products.outputs.begin(), products.outputs.end()},
                  products.project_copy);
  std::vector<fs::path> needed_files = products.wheels;
  needed_files.append_range(products.outputs | std::views::values);
  BuildTree tree(session, snapshot, copy, std::move(needed_files));
  products.roots = {session.dir, session.tree};
  std::vector<fs::path> search_path;
  for (fs::path& directory : platform::split_path_list(session.variable(platform::kLibraryPath))) {
    if (directory.is_absolute()) search_path.push_back(std::move(directory));
  }
  products.library_dirs.insert_range(products.library_dirs.begin(), search_path);

  static const std::map<std::string, decltype(&build_cmake)> kKinds = {{"cmake", build_cmake},
                                                                       {"cargo", build_cargo},
                                                                       {"wheel", build_wheel},
                                                                       {"command", build_command}};
  kKinds.at(table.kind)(session, table, tree, products);
  if (copy == nullptr && products.writes_among_sources) return products;

  on_finished();
  if (copy != nullptr) {
    for (const auto& [name, file] : copy->list_generated_files())
      products.generated_sources[name] = file;
  }
  for (const auto& [name, path] : products.outputs) {
    products.library_dirs.push_back(fs::is_directory(path) ? path : path.parent_path());
  }
  collect_build_inputs(session, tree, products);
  warn_of_unmatched_inputs(config, table, products);
  products.from_scratch = session.from_scratch;
  products.tally = compile::read_tally(session.state("tally"));
  if (session.toolkit) products.cuda = session.toolkit->version;
  return products;
}

/// Whether a file that the build read was rewritten since the snapshot, other than by an edit to a
/// source, which the engine detects. A compiler may have read an edit that was then reverted.
bool has_rewritten_input(const config::Config& config, const Snapshot& snapshot,
                         const Products& products) {
  const std::string prefix = snapshot.root.native() + "/";
  std::optional<Snapshot> current;
  return std::ranges::any_of(products.observed.files, [&](const std::string& path) {
    const auto entry = path.starts_with(prefix) ? snapshot.entries.find(path.substr(prefix.size()))
                                                : snapshot.entries.end();
    if (entry == snapshot.entries.end() || entry->second.kind != Snapshot::Kind::kFile ||
        entry->second.change_time == platform::status_of(path).changed) {
      return false;
    }
    if (!entry->second.is_source) return true;
    if (!current) current = project::take_snapshot(config, project::Sources(config));
    return current->entries[entry->first].version == entry->second.version;
  });
}

}  // namespace

Products run_build(const config::Config& config, const plan::Job& job,
                   std::span<const Products> needed, const project::Sources& sources,
                   const Options& options) {
  const config::Build& table = config.build(job.name);
  const project::Workspace workspace{config.project};
  const Products inherited = inherit(needed);
  Snapshot snapshot = project::take_snapshot(config, sources);
  const fs::path copy_marker = workspace.state() / job.id / "writes-among-sources";
  const platform::FileTime start = std::chrono::system_clock::now();

  Strings added_names;
  if (table.kind == "cmake" && table.setup.on(job.platform).empty() &&
      inherited.generated_sources.empty() && !fs::exists(copy_marker)) {
    Products products = run_build_system(config, job, inherited, options, snapshot, nullptr, [] {});
    added_names = project::list_added_files(config, snapshot);
    if (!products.writes_among_sources && added_names.empty() &&
        !has_rewritten_input(config, snapshot, products)) {
      return products;
    }
    console::status("Restarting",
                    fmt("{} in a copy of the sources, since it may write among them", job.id));
    replace_file(copy_marker, "");
    snapshot = project::refresh_snapshot(std::move(snapshot));
  }

  omit_outputs(config, job, snapshot);
  const project::SourceCopy copy(workspace, job.id, snapshot, inherited.generated_sources);
  const auto remove_own_additions = [&] {
    if (added_names.empty()) return;
    const project::GeneratedFiles generated = copy.list_generated_files();
    for (const std::string& name : added_names) {
      const fs::path file = snapshot.root / name;
      if (generated.contains(name) && platform::status_of(file).changed >= start) fs::remove(file);
    }
  };
  try {
    Products products =
        run_build_system(config, job, inherited, options, snapshot, &copy, remove_own_additions);
    if (!products.writes_among_sources && !copy.has_generated_files()) fs::remove(copy_marker);
    return products;
  } catch (const Error&) {
    remove_own_additions();
    throw;
  }
}

}  // namespace cukiln::build
