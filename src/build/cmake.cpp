// `kind = "cmake"`.
#include <algorithm>
#include <set>

#include "build/cmake_hook.h"
#include "build/cmake_reads.h"
#include "build/cmake_tree.h"
#include "build/ctest.h"
#include "build/kinds.h"

namespace cukiln::build {
namespace {

Strings configure_command(Session& session, const config::Build& table) {
  const Strings arguments = arguments_of(session, table);
  const bool generator_chosen =
      session.env.contains("CMAKE_GENERATOR") ||
      std::ranges::any_of(arguments, [](const std::string& argument) {
        return argument.starts_with("-G") || argument.starts_with("--preset");
      });
  Strings argv = {session.provide("cmake", "cmake"), "-S", session.dir, "-B", session.tree};
  if (!generator_chosen && (kWindows || session.find("ninja") || !session.find("make"))) {
    argv.append_range(
        Strings{"-GNinja", "-DCMAKE_MAKE_PROGRAM=" + session.provide("ninja", "ninja").string()});
  }
  argv.append_range(
      Strings{"-DCMAKE_BUILD_RPATH_USE_ORIGIN=ON", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"});
  // Those generators take no CMAKE_CUDA_COMPILER.
  const std::string words = session.variable("CMAKE_GENERATOR") + " " + join(arguments, " ");
  if (session.toolkit && words.contains("Visual Studio") && !words.contains(" -T")) {
    argv.push_back("-Tcuda=" + session.toolkit->root.string());
  }
  argv.append_range(cmake_hook_arguments(session));
  argv.append_range(arguments);
  return argv;
}

/// Returns the macros whose value is a path in the checkout or in a copy of it, as "-DNAME".
Strings find_path_definitions(const Session& session, const fs::path& checkout) {
  const std::string commands = read_if_present(session.tree / "compile_commands.json").value_or("");
  std::set<std::string> names;
  for (std::size_t start = 0; (start = commands.find(" -D", start)) != std::string::npos;) {
    start += 3;
    const std::size_t equals = commands.find_first_of("= ", start);
    const std::size_t value = commands.find_first_not_of("=\\\"'", equals);
    if (value != std::string::npos &&
        std::string_view(commands).substr(value).starts_with(checkout.native())) {
      names.insert("-D" + commands.substr(start, equals - start));
    }
  }
  return {names.begin(), names.end()};
}

}  // namespace

void build_cmake(Session& session, const config::Build& table, BuildTree& tree,
                 Products& products) {
  const Strings command = configure_command(session, table);
  CMakeTree cmake_tree(session, table, tree);
  const bool was_configured = cmake_tree.configure_tree(command);
  products.roots.append_range(cmake_tree.get_external_artifacts());
  products.writes_among_sources = cmake_tree.has_artifact_among_sources();
  if (tree.get_copy() == nullptr) {
    products.writes_among_sources |=
        was_configured && !project::list_added_files(session.config, tree.get_snapshot()).empty();
    if (products.writes_among_sources) return;
  }

  const std::string cache = read_file(session.tree / "CMakeCache.txt");
  std::string configuration = cache_entry(cache, "CMAKE_BUILD_TYPE");
  const Strings choices = split(cache_entry(cache, "CMAKE_CONFIGURATION_TYPES"), ';');
  if (configuration.empty() && !choices.empty()) configuration = choices.front();

  Strings build = {command.front(), "--build", session.tree};
  Strings list = {cache_entry(cache, "CMAKE_CTEST_COMMAND"), "--test-dir", session.tree,
                  "--show-only=json-v1"};
  if (!configuration.empty()) {
    build.append_range(Strings{"--config", configuration});
    list.append_range(Strings{"-C", configuration});
  }
  if (!table.targets.empty()) {
    build.emplace_back("--target");
    build.append_range(table.targets);
  }
  cmake_tree.build_tree(build, products.observed);

  if (fs::exists(session.tree / "CTestTestfile.cmake")) {
    products.tests = parse_ctest_listing(session.capture("listing the tests", list), session.tree);
  }
  find_outputs(session, table, tree, {session.tree, session.dir}, products);
  // CMake projects copy a program's data to its side.
  for (const auto& [name, path] : products.outputs) {
    if (is_within(path.parent_path(), session.tree)) products.data.push_back(path.parent_path());
  }
  products.checkout_paths.append_range(find_path_definitions(session, tree.get_snapshot().root));
  products.notes.append_range(cmake_hook_notes(session.tree));
}

}  // namespace cukiln::build
