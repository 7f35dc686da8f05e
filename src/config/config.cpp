#include "config/config.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "cuda/components.h"

namespace cukiln::config {
namespace {

template <class Named>
const Named& find_named(const std::vector<Named>& all, const Value& name, std::string_view kind) {
  const auto found = std::ranges::find(all, name.text, &Named::name);
  if (found != all.end()) return *found;
  const auto names = all | std::views::transform(&Named::name) | std::ranges::to<Strings>();
  reject(name.place, fmt("there is no {} named `{}`", kind, name.text),
         names.empty() ? fmt("add a [{}.{}] table", kind, name.text) : suggest(name.text, names));
}

ToolkitSettings read_toolkit(Table table) {
  ToolkitSettings toolkit{
      .source = table.platform_text("source", "Where toolkits come from"),
      .components = table.platform_texts("components", "Parts beyond nvcc, cudart and CCCL"),
      .patches = table.platform_texts("patches", "Header patches to apply to the toolkit"),
      .image = table.platform_text("image", "The image of the `container` source"),
      .run = table.platform_text("run", "The command of the `command` source")};
  table.offer("source", {toolkit_sources()});
  table.offer("components", {cuda::component_names(), ".+"});
  table.offer("patches", {toolkit_patches()});
  for (const Strings& names : toolkit.patches.choices | std::views::values) {
    for (const std::string& name : names) {
      if (std::ranges::contains(toolkit_patches(), name)) continue;
      table.fail("patches", fmt("`{}` is not a header patch", name),
                 suggest(name, toolkit_patches()));
    }
  }
  for (auto& [platform, source] : toolkit.source.choices) {
    source = checked_source({source, table.place("source")});
    if (source == "command" && toolkit.run.empty()) {
      table.missing("run", R"(add the command that fills the folder: `run = "… {cuda_root}"`)");
    }
  }
  for (const auto& [key, source] : Variables{{"image", "container"}, {"run", "command"}}) {
    if (table.type(key) != Table::Type::kMissing &&
        !std::ranges::contains(toolkit.source.choices | std::views::values, source)) {
      table.fail(key, fmt("`{}` has no effect with this source", key),
                 fmt("add `source = \"{}\"`", source));
    }
  }
  for (Strings& names : toolkit.components.choices | std::views::values) {
    for (std::string& name : names) name = checked_component({name, table.place("components")});
  }
  return toolkit;
}

void check_references(const Config& config) {
  std::set<std::string_view> builds;
  for (const Build& build : config.builds) builds.insert(build.name);
  const auto check_build = [&](const Value& name) {
    if (!builds.contains(name.text)) find_named(config.builds, name, "build");
  };
  for (const Build& build : config.builds) {
    for (const Value& need : build.needs) check_build(need);
  }
  for (const Test& test : config.tests) {
    if (!test.build.text.empty()) check_build(test.build);
    for (const Value& runner : test.runners) find_named(config.runners, runner, "runner");
    if (!test.matrix.archs.empty()) {
      reject(test.matrix.archs[0].place, "a test has no `archs`", "move the key to its build");
    }
  }
  for (const Check& check : config.checks) {
    if (check.matrix.axes.contains("cuda") || !check.matrix.archs.empty()) {
      reject(check.place, fmt("[check.{}] cannot have `cuda` or `archs`", check.name),
             "make it a build with `kind = \"command\"`", "checks run with no toolkit");
    }
  }
}

std::string read_bounded(const fs::path& file) {
  constexpr std::size_t kMostBytes = 2 << 20;
  std::string text;
  read_in_pieces(file, [&](std::string_view piece) {
    if (text.append(piece).size() <= kMostBytes) return;
    reject(fmt("{}:1", kFileName), fmt("{} is larger than {}", kFileName, format_size(kMostBytes)),
           "let `axes` multiply the jobs, and move long scripts into files of their own");
  });
  return text;
}

}  // namespace

const Strings& toolkit_sources() {
  static const Strings sources = {"auto", "installed", "conda",  "redist",
                                  "pypi", "container", "command"};
  return sources;
}

const Strings& toolkit_patches() {
  static const Strings patches = {"cccl-include", "cccl-qualified-names", "glibc-c23-math"};
  return patches;
}

std::string checked_source(const Value& value) {
  const Strings& sources = toolkit_sources();
  std::string source = lowercase(trim(value.text));
  if (std::ranges::contains(sources, source)) return source;
  reject(value.place, fmt("`{}` is not a source of toolkits", value.text),
         suggest(source, sources));
}

std::string checked_component(const Value& value) {
  const cuda::Wanted wanted = cuda::parse_wanted(value.text);
  const cuda::Component* component = cuda::find_component(wanted.name);
  if (component == nullptr) {
    reject(value.place, fmt("`{}` is not a toolkit component", wanted.name),
           suggest(wanted.name, cuda::component_names()));
  }
  if (wanted.version.empty()) return std::string(component->name);
  if (!component->own_version()) {
    reject(value.place, fmt("`{}` cannot have a version of its own", component->name),
           "remove the version", "it comes with the CUDA release");
  }
  if (!cuda::Version::parse(wanted.version)) {
    reject(value.place, fmt("`{}` is not a version", wanted.version), "write it like cudnn@9.14");
  }
  return fmt("{}@{}", component->name, wanted.version);
}

const Build& Config::build(std::string_view name) const {
  return find_named(builds, {std::string(name)}, "build");
}
const Test& Config::test(std::string_view name) const {
  return find_named(tests, {std::string(name)}, "test");
}
const Check& Config::check(std::string_view name) const {
  return find_named(checks, {std::string(name)}, "check");
}
const Runner& Config::runner(std::string_view name) const {
  return find_named(runners, {std::string(name)}, "runner");
}

Config read_config(Table& root, const fs::path& project) {
  Config config{.project = project, .digest = sha256(root.canonical())};
  Table matrix = root.table("matrix", "The axes of every build");
  config.matrix = read_matrix(matrix);
  Table sets = matrix.table("sets", "Named parts of the plan, for --set");
  for (const std::string& name : sets.keys()) config.sets[name] = read_selectors(sets, name, "");
  config.toolkit = read_toolkit(root.table("toolkit", "Where toolkits come from"));
  for (Table& table : root.named_tables("build", "What to build")) {
    config.builds.push_back(read_build(table));
  }
  for (Table& table : root.named_tables("test", "What to test")) {
    config.tests.push_back(read_test(table));
  }
  for (Table& table : root.named_tables("check", "Commands that need no toolkit and no GPU")) {
    config.checks.push_back(read_check(table));
  }
  for (Table& table : root.named_tables("runner", "The machines that tests run on")) {
    config.runners.push_back(read_runner(table));
  }
  Table cache = root.table("cache", "The compiler cache");
  config.cache_remote = cache.text("remote", "A shared cache: a URL or a folder").value_or("");
  config.cache_size = cache.size("size", "The most that the local cache may hold");
  Table changes = root.table("changes", "What `--since` may skip");
  for (const Value& value : changes.values("ignore", "Patterns for files that no job reads")) {
    if (trim(value.text).empty() || value.text.starts_with('!')) {
      reject(value.place, fmt("`{}` cannot be a pattern of `ignore`", value.text),
             "to keep a file from being ignored, name it in a build's `inputs`");
    }
    config.ignore.push_back(value.text.starts_with('/') ? "." + value.text : value.text);
  }
  config.github = read_github(root.table("github", "The workflow for GitHub Actions"),
                              config.sets | std::views::keys | std::ranges::to<Strings>());
  config.secrets = read_secret_names(root, "Variables whose values are masked in all output");
  config.secrets.append_range(config.github.secrets);
  config.slurm = read_slurm(root.table("slurm", "Options for sbatch"));
  root.reject_unknown_keys();
  check_references(config);
  return config;
}

Config parse(std::string text, const fs::path& project) {
  Table root = Table::parse(std::move(text), std::string(kFileName));
  return read_config(root, project);
}

std::optional<Config> load_if_present(const fs::path& folder) {
  for (fs::path at = fs::absolute(folder).lexically_normal();; at = at.parent_path()) {
    if (fs::exists(at / kFileName)) return parse(read_bounded(at / kFileName), fs::canonical(at));
    // A file above a repository belongs to another project.
    if (at == at.parent_path() || fs::exists(at / ".git")) return std::nullopt;
  }
}

Config load(const fs::path& folder) {
  if (auto config = load_if_present(folder)) return std::move(*config);
  reject("", fmt("there is no {} in {}", kFileName, folder.string()),
         "write one with `cukiln init`, or name its folder with -C");
}

}  // namespace cukiln::config
