// `kind = "command"`. Nothing is known of the command, so any change starts it from nothing.
#include <algorithm>

#include "build/kinds.h"

namespace cukiln::build {
namespace {

void collect_wheels(const Session& session, const config::Build& table, Products& products) {
  for (auto& [name, path] : products.outputs) {
    if (path.extension() != ".whl" || std::ranges::contains(products.wheels, path)) continue;
    if (table.merge && !is_within(path, session.tree)) {
      const fs::path copy = session.workspace.wheels(session.job.id) / path.filename();
      fs::create_directories(copy.parent_path());
      fs::copy_file(path, copy, fs::copy_options::overwrite_existing);
      path = copy;
    }
    products.wheels.insert(products.wheels.begin(), path);
  }
}

}  // namespace

void build_command(Session& session, const config::Build& table, BuildTree& tree,
                   Products& products) {
  const std::string script = table.run.on(session.job.platform);
  if (trim(script).empty()) {
    config::reject(table.place, fmt("`run` has no command for {}", session.job.platform),
                   "add one, or leave that platform out of `platform`");
  }
  if (!tree.claim({script}).is_empty()) tree.reset();
  session.run_setup();
  session.run_script("`run`", script);
  find_outputs(session, table, tree, {session.tree, session.dir}, products);
  tree.commit();
  collect_wheels(session, table, products);
}

}  // namespace cukiln::build
