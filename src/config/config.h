// cukiln.toml, read and checked.
#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/hash.h"
#include "config/build.h"
#include "config/engines.h"
#include "config/runner.h"
#include "config/test.h"

namespace cukiln::config {

inline constexpr std::string_view kFileName = "cukiln.toml";

struct ToolkitSettings {
  PerPlatform<std::string> source;  ///< Empty means "auto".
  PerPlatform<Strings> components;  ///< Beyond nvcc, cudart and CCCL: "cublas", "cudnn@9.14".
  PerPlatform<Strings> patches;     ///< Header patches to apply: "cccl-include".
  PerPlatform<std::string> image;   ///< For the `container` source.
  PerPlatform<std::string> run;     ///< For the `command` source.
};

struct Config {
  fs::path project;  ///< The absolute folder of cukiln.toml.
  Digest digest;     ///< Of the file's meaning: comments and layout do not count.
  Matrix matrix;
  std::map<std::string, Selectors> sets;  ///< Named parts of the plan.
  ToolkitSettings toolkit;
  std::vector<Build> builds;
  std::vector<Test> tests;
  std::vector<Check> checks;
  std::vector<Runner> runners;
  std::string cache_remote;
  std::optional<std::uint64_t> cache_size;
  Strings ignore;   ///< Patterns for files whose change runs nothing.
  Strings secrets;  ///< Variable names: the top-level `secrets`, and those of each CI service.
  Github github;
  Slurm slurm;

  /// Each throws if there is none of that name.
  [[nodiscard]] const Build& build(std::string_view name) const;
  [[nodiscard]] const Test& test(std::string_view name) const;
  [[nodiscard]] const Check& check(std::string_view name) const;
  [[nodiscard]] const Runner& runner(std::string_view name) const;
};

/// "auto", "installed" and so on.
const Strings& toolkit_sources();
/// The values that `[toolkit] patches` accepts.
const Strings& toolkit_patches();
/// A source's or a component's name in its one spelling. Each throws if there is none like it.
std::string checked_source(const Value& value);
std::string checked_component(const Value& value);

/// Reads every key of a file's top table.
Config read_config(Table& root, const fs::path& project);
/// `text` is the content of a cukiln.toml. Reads no file.
Config parse(std::string text, const fs::path& project);
/// The cukiln.toml of `folder`, or of the nearest folder above it in the same repository.
std::optional<Config> load_if_present(const fs::path& folder = fs::current_path());
/// The same, but throws with Exit::kUsage if there is none.
Config load(const fs::path& folder = fs::current_path());

}  // namespace cukiln::config
