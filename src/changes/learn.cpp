#include "changes/learn.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <ranges>

#include "base/glob.h"
#include "build/cmake/compiled_files.h"
#include "build/cmake_reads.h"
#include "bundle/contents.h"
#include "bundle/open.h"
#include "bundle/pack.h"
#include "changes/patterns.h"
#include "compile/depfile.h"
#include "project/source_copy.h"
#include "project/variables.h"

namespace cukiln::changes {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

void note_unseen(Record& record, const std::string& what) {
  if (record.unseen.empty()) record.unseen = what;
}

bool is_file(const fs::path& path) {
  std::error_code odd;
  return fs::is_regular_file(path, odd);
}

/// Linkers list what they read as compilers do, and a CUDA library can take a gigabyte.
bool is_binary(const fs::path& file) {
  std::ifstream stream(file, std::ios::binary);
  std::string start(512, ' ');
  stream.read(start.data(), std::ssize(start));
  return start.contains('\0');
}

/// The tests' arguments and properties, each ending in a quote.
std::string words_of(const std::vector<build::Test>& tests) {
  std::string words;
  for (const build::Test& test : tests) {
    for (const std::string& word : test.argv | std::views::drop(1)) words += Json(word).dump();
    for (const auto& [name, value] : test.properties.items()) {
      // Cargo's variables describe the package, and name its folder and its README.
      if (name != "WORKING_DIRECTORY" && !value.dump().contains("\"CARGO_")) words += value.dump();
    }
  }
  return words;
}

/// Whether the words hold the file's name, or one of them ends in that of a folder above it.
bool is_named(const fs::path& file, std::string_view words) {
  return words.contains(file.filename().native()) ||
         std::ranges::any_of(file.parent_path(), [&](const fs::path& folder) {
           return words.contains(folder.native() + "\"") || words.contains(folder.native() + "/\"");
         });
}

}  // namespace

Learner::Learner(const Checkout& checkout)
    : checkout_(checkout),
      snapshot_root_(
          project::find_snapshot_root(checkout.config, project::Sources(checkout.config))),
      tracked_(checkout.tracked()) {}

const Learner::Resolved& Learner::resolve(const fs::path& path, int depth) {
  if (const fs::path original =
          project::to_checkout_path(path, {checkout_.config.project}, snapshot_root_);
      original.native() != path.native()) {
    return resolve(original, depth);
  }
  if (const auto known = resolved_.find(path); known != resolved_.end()) return known->second;
  Resolved result{path};
  if (path.has_relative_path() && depth < 40) {
    result = resolve(path.parent_path(), depth);
    const fs::path name = path.filename();
    if (name == "..") {
      result.real = result.real.parent_path();
    } else if (name != "." && !name.empty()) {
      result.real /= name;
      std::error_code no_link;
      // git tells names apart by case, so take the one that the file has.
      if (kWindows && fs::exists(result.real, no_link) && !fs::is_symlink(result.real))
        result.real = fs::canonical(result.real);
      if (const fs::path target = fs::read_symlink(result.real, no_link); !no_link) {
        if (const auto link = checkout_.name_of(result.real)) result.links.push_back(*link);
        const Resolved& beyond = resolve(result.real.parent_path() / target, depth + 1);
        result.real = beyond.real;
        result.links.append_range(beyond.links);
      }
    }
  }
  return resolved_.try_emplace(path, std::move(result)).first->second;
}

void Learner::add_file(const fs::path& file, Record& record) {
  const Resolved& resolved = resolve(file);
  record.files.insert_range(resolved.links);
  const auto name = checkout_.name_of(resolved.real);
  if (!name) return;
  if (is_file(resolved.real)) record.files.insert(*name);
}

void Learner::add_glob(const fs::path& glob, Record& record) {
  const Resolved& resolved = resolve(glob);
  record.files.insert_range(resolved.links);
  if (const auto name = checkout_.name_of(resolved.real)) record.globs.insert(*name);
}

const Learner::Asks& Learner::asks_of(const fs::path& file) {
  const auto [entry, is_new] = asks_.try_emplace(file);
  Asks& asks = entry->second;
  if (!is_new || is_binary(file)) return asks;
  const std::string text = read_if_present(file).value_or("");
  const bool own = checkout_.name_of(file).has_value();
  asks.embeds = own && text.contains(".incbin");
  // Libraries wrap __has_include in macros such as _CCCL_HAS_INCLUDE.
  for (const std::string_view word : {"has_include", "HAS_INCLUDE", "has_embed"}) {
    for (std::size_t at = 0; (at = text.find(word, at)) != kNowhere;) {
      at = text.find_first_not_of("_nextNEXT ", at + word.size());
      if (at == kNowhere || text[at] != '(') continue;
      const std::string_view argument =
          trim(std::string_view(text).substr(at + 1, text.find(')', at) - at - 1));
      if (argument.size() > 2 && (argument[0] == '<' || argument[0] == '"')) {
        asks.names.push_back(fs::path(argument.substr(1, argument.size() - 2)).filename());
      } else {
        asks.any_name = asks.any_name || own;
      }
    }
  }
  return asks;
}

void Learner::add_compiled(const fs::path& file, bool is_header, Record& record) {
  add_file(file, record);
  // A new file of the same name, earlier on the search path, would take a header's place.
  if (is_header) record.names.insert(file.filename());
  const Asks& asks = asks_of(resolve(file).real);
  record.names.insert_range(asks.names);
  record.any_name = record.any_name || asks.any_name;
  if (asks.embeds) note_unseen(record, ".incbin in " + file.filename().string());
}

void Learner::learn_cmake(const fs::path& tree, Record& record) {
  const build::Reads reads = build::load_reads(tree);
  note_unseen(record, reads.unseen);
  // Its build files spell paths in other ways, and cl.exe lists headers only as they are found.
  if (kWindows) note_unseen(record, "a build on Windows");
  record.names.insert_range(reads.names);
  for (const std::string& file : reads.files) add_file(file, record);
  for (const std::string& glob : reads.globs) add_glob(glob, record);
  for (const std::string& file : reads.rule_files) add_file(file, record);
  const build::CompiledFiles compiled = build::list_compiled_files(tree);
  if (compiled.incomplete_reason) note_unseen(record, *compiled.incomplete_reason);
  for (const std::string& file : compiled.sources) add_compiled(file, /*is_header=*/false, record);
  for (const std::string& file : compiled.headers) add_compiled(file, /*is_header=*/true, record);
}

void Learner::learn_cargo(const fs::path& tree, const fs::path& dir, Record& record) {
  note_unseen(record, "a build script or macro");
  // Paths start at the workspace or the package, which is `dir` or near it.
  std::vector<fs::path> roots;
  for (const std::string& name : tracked_) {
    const fs::path path = (checkout_.config.project / name).lexically_normal();
    const fs::path folder = path.parent_path();
    const bool steers = path.filename().native().starts_with("Cargo.") ||
                        path.stem() == "rust-toolchain" || folder.filename() == ".cargo";
    if (!steers ||
        (!is_within(folder, dir) && !is_within(dir, folder) && folder.filename() != ".cargo")) {
      continue;
    }
    add_file(path, record);
    if (path.filename() == "Cargo.toml") roots.push_back(folder);
  }
  std::set<std::string> names;
  for (const fs::path& file : expand_glob(tree, "**/*.d")) {
    if (!is_file(file)) continue;
    const std::string text = read_file(file);
    names.insert_range(compile::parse_depfile(text.substr(0, text.find("\n\n"))));
  }
  for (const fs::path& file : expand_glob(tree, "**/build/*/output")) {
    const std::string text = read_file(file);
    for (const std::string_view line : lines(text)) {
      if (line.contains(":rerun-if-changed=")) names.emplace(line.substr(line.find('=') + 1));
    }
  }
  for (const std::string& name : names) {
    for (const fs::path& root : roots) {
      if (is_file(root / name)) add_file(root / name, record);
      if (std::error_code odd;
          !fs::is_directory(root / name, odd) || !checkout_.name_of(root / name))
        continue;
      add_glob(root / name / "**", record);
      for (const fs::path& file : expand_glob(root / name, "**")) add_file(file, record);
    }
  }
}

/// The data of the build's own tests. What `files` names belongs to the test jobs.
void Learner::learn_bundled(const plan::Job& job, Record& record) {
  const config::Config& config = checkout_.config;
  const bundle::Manifest manifest =
      bundle::read_manifest(project::Workspace{config.project}.bundle(job.id));
  const Strings patterns = files_bundled_with(config, job.name);
  const std::string words = words_of(manifest.tests);
  for (const auto* members : {&manifest.files, &manifest.links}) {
    for (const std::string& member : *members | std::views::keys) {
      const fs::path path = bundle::origin_of(member, config.project);
      const auto name = checkout_.name_of(path);
      if (!name || !is_tracked(*name) ||
          std::ranges::any_of(patterns, [&](auto& pattern) { return covers(pattern, *name); })) {
        continue;
      }
      // A test's whole working folder is bundled, so `ignore` holds for what no test names.
      if (ignored(config, std::array{Change{*name}})[0] && !is_named(*name, words)) continue;
      add_file(path, record);
      if (path.parent_path() != config.project) add_glob(path.parent_path() / "*", record);
    }
  }
}

void Learner::add_other_inputs(const plan::Job& job, Record& record) {
  for (const auto& [key, state] : bundle::load_build_inputs(checkout_.config, job.id)) {
    const project::InputKind kind = project::get_input_kind(key);
    const std::string name = project::get_input_name(key);
    if (kind == project::InputKind::kFile && is_tracked(name) &&
        !fs::is_symlink(checkout_.config.project / name)) {
      record.files.insert(name);
    } else if (kind != project::InputKind::kVariable ||
               !std::ranges::contains(project::get_toolchain_variables(), name)) {
      // Toolchain variables are in the records' key instead: a CI job may set its own.
      record.loose[key] = state;
    }
  }
}

Record Learner::learn(const plan::Job& job) {
  const config::Config& config = checkout_.config;
  const config::Build& table = config.build(job.name);
  const fs::path tree = project::Workspace{config.project}.tree(job.id);
  const fs::path dir = fs::weakly_canonical(config.project / table.dir);
  Record record;
  record.has_checkout_path =
      !bundle::read_manifest(project::Workspace{config.project}.bundle(job.id))
           .checkout_paths.empty();
  if (job.kind == plan::Kind::kMerge) return record;
  add_other_inputs(job, record);
  if (!table.setup.on(job.platform).empty()) note_unseen(record, "`setup`");
  if (table.kind == "cmake") {
    learn_cmake(tree, record);
    for (const std::string& word : table.args.on(job.platform)) {
      if (!word.starts_with("--preset")) continue;
      note_unseen(record, "a preset");
      add_file(dir / "CMakePresets.json", record);
    }
  } else if (table.kind == "cargo") {
    learn_cargo(tree, dir, record);
  } else {
    note_unseen(record, fmt("a `{}` build", table.kind));
  }
  learn_bundled(job, record);
  return record;
}

}  // namespace cukiln::changes
