// What a bundle says about itself: its first member, `manifest.json`.
//
// A bundle holds `project/`, a sparse copy of the project folder with the build trees in it;
// `lib/` and `runtime/`, the libraries from elsewhere; and `external/`, other files from outside
// the project.
#pragma once
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/hash.h"
#include "base/json.h"
#include "build/products.h"

namespace cukiln::bundle {

/// Stands for the bundle's folder, in any string of a stored manifest.
inline constexpr std::string_view kRoot = "@CUKILN_BUNDLE@";

/// One test job of the plan, with all that it needs from the config.
struct TestJob {
  std::string id;
  std::string name;  ///< Of its [test.*] table.
  std::string mode;
  std::string cuda;    ///< The version to test against: the build's, unless the test names others.
  std::string python;  ///< The cell's Python version, if it has one.
  std::string runner;  ///< The name of the runner that it is meant for, if any, and of that:
  std::string gpu;     ///< "sm_90"
  std::string driver;  ///< "580"
  bool advisory = false;
  Json test = Json::object();  ///< The JSON form of config::Test.
  /// What the builder knows: `cuda`, `archs`, the cell's axes and the named outputs.
  std::map<std::string, std::string> placeholders;
  std::vector<fs::path> wheels;        ///< To be installed together, and never from an index.
  std::vector<fs::path> library_dirs;  ///< Its own CUDA runtime; before those of the manifest.
  fs::path requirements;  ///< A folder of wheels that satisfies the test with no index, if any.
  Strings constraints;    ///< The versioned `requirements` of the cell's builds, for pip's `-c`.
};

/// The project's `[toolkit]` table for the bundle's platform, and its lock.
struct ToolkitSettings {
  std::string source = "auto";
  Strings components;
  Strings patches;
  std::string image;
  std::string command;
  std::string pins;  ///< The pins for this platform, in the format of cukiln.lock.
};

struct Image {
  std::string kind;  ///< "cubin", "ptx" or "lto".
  std::string arch;  ///< "sm_90a".
  int version = 0;   ///< For PTX, its ISA: 87 for 8.7.
};

/// A program or shared library.
struct Binary {
  std::vector<Image> images;  ///< Its own GPU code, each once.
  Strings libraries;          ///< The bundled libraries that it loads, directly or not.
};

struct Manifest {
  std::string id;  ///< The job that made it: a build, a merge, or a test that has no build.
  std::string name;
  std::string platform;
  std::string cuda;  ///< The toolkit's version; empty if there was none.
  std::string python;
  Strings archs;
  Digest fingerprint;  ///< Of the plan and the sources; each result must carry it.
  std::vector<TestJob> jobs;
  std::vector<build::Test> tests;
  std::map<std::string, fs::path> outputs;
  std::vector<fs::path> wheels;  ///< The job's own first, then those of the builds that it needs.
  std::vector<fs::path> library_dirs;  ///< For the front of LD_LIBRARY_PATH, in order.
  Strings checkout_paths;  ///< Paths into the checkout that are compiled into the programs.
  ToolkitSettings toolkit;
  Strings secret_names;          ///< Variables whose values are masked. No value is stored.
  Strings credential_names;      ///< Variables that the project's remote cache reads.
  std::uint64_t cache_size = 0;  ///< `cache.size` in bytes; 0 if it is not set.
  // Keys and `libraries` are relative to the bundle's folder, and never name a link.
  std::map<std::string, Binary> binaries;
  std::map<std::string, Digest> files;
  // With these, the bundle can be laid out from its files' contents alone.
  std::set<std::string> executables;
  std::set<std::string> folders;
  std::map<std::string, std::string> links;
};

/// Whether a file of the bundle is the project's own, not a library from elsewhere.
inline bool is_own_code(const std::string& file) { return !file.starts_with("lib/"); }

/// The keys of `binaries` that only tests other than the chosen start, and that no chosen one
/// names. Such a program may be for another GPU. `root` starts the paths in the manifest.
std::set<std::string> idle_programs(const Manifest& manifest, std::string_view root,
                                    const std::function<bool(const build::Test&)>& is_chosen);

std::string to_json_text(const Manifest& manifest);
/// Puts `root` in place of kRoot. Throws on damage or a newer format; `source` names it then.
Manifest parse_manifest(std::string_view text, const std::string& source, std::string_view root);

}  // namespace cukiln::bundle
