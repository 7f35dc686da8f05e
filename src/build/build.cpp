#include "build/build.h"

#include <algorithm>

#include "base/glob.h"
#include "build/job_inputs.h"
#include "build/kinds.h"
#include "build/wheel_merge.h"
#include "config/placeholders.h"
#include "platform/build_host.h"

namespace cukiln::build {
namespace {

/// Whether CMake's product is elsewhere: this is only where it builds a folder of that name, or
/// what someone built among the sources.
bool is_lookalike(const Session& session, const fs::path& found) {
  return !is_within(found, session.tree) || fs::is_directory(found / "CMakeFiles");
}

}  // namespace

Strings arguments_of(const Session& session, const config::Build& table) {
  Strings arguments = table.args.on(session.job.platform);
  for (std::string& argument : arguments) {
    argument = config::fill_in(argument, session.placeholders);
  }
  return arguments;
}

void find_outputs(const Session& session, const config::Build& table, const BuildTree& tree,
                  const std::vector<fs::path>& folders, Products& products) {
  for (const auto& [name, typed] : table.outputs.on(session.job.platform)) {
    const std::string pattern = config::fill_in(typed, session.placeholders);
    std::vector<fs::path> found;
    std::size_t unwritten_count = 0;
    for (const fs::path& folder : folders) {
      if (found.empty()) found = expand_glob(folder, pattern);
      unwritten_count += std::erase_if(found, [&](const fs::path& path) {
        return tree.get_copy() != nullptr && tree.get_copy()->is_untouched_untracked_file(path);
      });
    }
    if (found.empty() && !pattern.contains('/')) {
      found = expand_glob(session.tree, "**/" + pattern);
    } else if (table.kind == "cmake" && !pattern.contains('/') && found.size() == 1 &&
               is_lookalike(session, found[0])) {
      std::vector<fs::path> built = expand_glob(session.tree, "**/" + pattern);
      std::erase_if(built, [](const fs::path& path) { return !fs::is_regular_file(path); });
      if (built.size() == 1) found = built;
    }
    std::erase_if(found, [](const fs::path& path) { return !fs::exists(path); });
    // CMake's directories for a target often have the name of its program.
    if (table.kind == "cmake" && found.size() > 1) {
      std::vector<fs::path> files = found;
      std::erase_if(files, [](const fs::path& path) { return fs::is_directory(path); });
      if (files.size() == 1) found = files;
    }
    if (found.size() == 1) {
      products.outputs[name] = found.front();
      continue;
    }
    const auto& paths = found.empty() ? folders : found;
    const std::string listed = join(Strings(paths.begin(), paths.end()), ", ");
    throw Error({.message = fmt("output `{}` ({}) {}", name, pattern,
                                found.empty() ? "was not made" : "names several files"),
                 .place = table.place,
                 .cause = (found.empty() ? "it is not in " : "it fits ") + listed,
                 .hint = unwritten_count > 0
                             ? "the checkout has an untracked file of that name: make the build "
                               "write it, or add it to git"
                             : "correct its path in `outputs`, or make the build write it there"});
  }
}

Products inherit(std::span<const Products> needed) {
  Products products;
  for (const Products& earlier : needed) {
    products.outputs.insert_range(earlier.outputs);
    products.library_dirs.append_range(earlier.library_dirs);
    products.inputs.insert_range(earlier.inputs);
    products.checkout_paths.append_range(earlier.checkout_paths);
    for (const auto& [name, file] : earlier.generated_sources)
      products.generated_sources[name] = file;
    for (const fs::path& wheel : earlier.wheels) {
      if (!std::ranges::contains(products.wheels, wheel)) products.wheels.push_back(wheel);
    }
  }
  return products;
}

Products run_merge(const config::Config& config, const plan::Job& job,
                   std::span<const Products> parts, const project::Sources& sources) {
  const config::Build& table = config.build(job.name);
  std::vector<MajorWheel> wheels;
  std::string inputs = table.package;
  for (const Products& part : parts) {
    if (part.wheels.empty()) {
      config::reject(table.place, "`merge` needs a wheel, and this build made none",
                     "name the wheel in `outputs`");
    }
    wheels.push_back({major_of(part.cuda), part.wheels.front()});
    inputs += part.wheels.front().native() + platform::change_stamp(part.wheels.front());
  }
  const project::Workspace workspace{config.project};
  const fs::path record = workspace.state() / job.id / "merged";
  auto merged = expand_glob(workspace.wheels(job.id), "*.whl");
  if (merged.size() != 1 || read_if_present(record) != inputs + platform::change_stamp(merged[0])) {
    for (const fs::path& old : merged) fs::remove(old);
    merged = {merge_wheels(wheels, workspace.wheels(job.id), table.package)};
    replace_file(record, inputs + platform::change_stamp(merged[0]));
  }

  // A bundle has one project directory, which stands for every source copy.
  const fs::path root = project::find_snapshot_root(config, sources);
  const auto to_original = [&](const fs::path& path) {
    return project::to_checkout_path(path, workspace, root);
  };
  Products products;
  for (const Products& part : parts) {
    Deliverables& files = products.by_major[major_of(part.cuda)] = part;
    for (auto& [name, path] : files.outputs) {
      if (path == part.wheels.front()) path = merged[0];
    }
    for (const auto& [name, path] : files.outputs) {
      const auto shares_it = [&](const Products& other) {
        return &other != &part && other.outputs.contains(name) &&
               other.outputs.at(name) != merged[0] &&
               to_original(other.outputs.at(name)) == to_original(path);
      };
      if (table.outputs.on(job.platform).contains(name) && std::ranges::any_of(parts, shares_it)) {
        config::reject(table.place,
                       fmt("each CUDA major wrote `{}` to {}", name, to_original(path).string()),
                       "write it to {build_dir}, so that the merged bundle can hold them all");
      }
    }
    files.wheels.front() = merged[0];
    products.library_dirs.append_range(part.library_dirs);
    products.inputs.insert_range(part.inputs);
    products.checkout_paths.append_range(part.checkout_paths);
    products.project_copy = part.project_copy;
    if (major_of(part.cuda) > major_of(products.cuda)) products.cuda = part.cuda;
  }
  static_cast<Deliverables&>(products) = products.by_major.rbegin()->second;
  return products;
}

project::InputStates run_check(const config::Config& config, const plan::Job& job,
                               const project::Sources& sources, const Options& options) {
  const config::Check& table = config.check(job.name);
  const std::string script = table.run.on(job.platform);
  if (trim(script).empty()) {
    config::reject(table.place, fmt("`run` has no command for {}", job.platform), "add one");
  }
  const project::Snapshot snapshot = project::take_snapshot(config, sources);
  const project::SourceCopy copy(project::Workspace{config.project}, job.id, snapshot, {});
  copy.remove_generated_files();
  Session session(config, job, table, options, {}, copy.get_path(config.project));
  session.run_setup();
  session.run_script("`run`", script);
  return collect_copy_inputs(config, snapshot, copy);
}

}  // namespace cukiln::build
