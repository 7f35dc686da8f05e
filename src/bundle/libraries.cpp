#include "bundle/libraries.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/glob.h"
#include "bundle/linkage.h"
#include "platform/build_host.h"
#include "platform/system.h"

namespace cukiln::bundle {
namespace {

using Paths = std::vector<fs::path>;

bool belongs_to_machine(std::string_view name) {
  if (kWindows) {
    return starts_with_any(name, {"nvcuda.", "nvcudadebugger.", "nvml.", "nvapi", "nvcuvid.",
                                  "nvencodeapi", "nvofapi", "nvoptix.", "api-ms-", "ext-ms-"});
  }
  return starts_with_any(
      name, {"libcuda.so", "libcudadebugger.so", "libnvidia-", "libnvcuvid.so", "libnvoptix.so",
             "ld-linux", "libc.so", "libm.so", "libmvec.so", "libdl.so", "libpthread.so",
             "librt.so", "libutil.so", "libresolv.so", "libanl.so"});
}

/// These are in Windows' own folder, but only once Visual Studio or its runtime is installed.
bool is_visual_cpp_runtime(std::string_view name) {
  return starts_with_any(name, {"vcruntime1", "msvcp1", "vcomp1", "concrt1", "ucrtbased."});
}

/// `folder / name`, spelled as the folder has it.
fs::path as_listed(const fs::path& folder, const std::string& name) {
  if (!kWindows) return folder / name;
  const auto found =
      std::ranges::find(fs::directory_iterator(folder), folder / name, &fs::directory_entry::path);
  return found != fs::directory_iterator() ? found->path() : folder / name;
}

bool is_compiler_runtime(std::string_view name) {
  return starts_with_any(name, {"libstdc++.so", "libgcc_s.so"});
}

/// Whether that copy of libstdc++ or libgcc_s has the symbol versions that `user` asks of it.
bool runtime_suffices(const fs::path& copy, const Linkage& user) {
  thread_local std::map<fs::path, std::string> copies;
  if (!copies.contains(copy)) copies[copy] = read_if_present(copy).value_or("");
  const std::string& bytes = copies[copy];
  const bool is_gcc_s = copy.filename().native().starts_with("libgcc_s");
  return std::ranges::all_of(user.versions, [&](const std::string& version) {
    const bool is_asked =
        is_gcc_s ? version.starts_with("GCC_") : starts_with_any(version, {"GLIBCXX_", "CXXABI_"});
    return !is_asked || bytes.contains(version + '\0');
  });
}

/// The distribution's copy is the oldest beside the C library. The loader may prefer that of a GCC
/// that was installed later, in a folder of its own or in that one.
bool distributions_suffices(const std::string& library, const Linkage& user) {
  const auto libc = platform::find_system_library("libc.so.6");
  Paths copies = libc ? expand_glob(libc->parent_path(), library + "*") : Paths();
  std::erase_if(copies, [](const fs::path& copy) { return copy.extension() == ".py"; });
  return !copies.empty() && std::ranges::all_of(copies, [&](const fs::path& copy) {
    return runtime_suffices(copy, user);
  });
}

void require_same(const fs::path& first, const fs::path& second) {
  if (fs::equivalent(first, second) || sha256_file(first) == sha256_file(second)) return;
  throw Error(
      {.message = fmt("the build's programs load two different {}", second.filename().string()),
       .cause = fmt("they are {} and {}", first.string(), second.string()),
       .hint = "link them to one, or build them in two jobs"});
}

class Collector {
 public:
  Collector(Contents& contents, std::span<const fs::path> search, Manifest& manifest)
      : contents_(contents), search_(search), manifest_(manifest) {
    for (const std::string& name : contents.packing.links | std::views::keys) {
      bundled_.emplace(fs::path(name).filename(), origin_of(name, contents.project()));
    }
    for (const auto& [name, path] : contents.packing.files) bundled_.emplace(path.filename(), path);
  }

  /// `inherited` are the RPATHs of the files that load this one.
  void visit(const std::string& name, const fs::path& file, Paths inherited) {
    if (!visited_.insert(name).second) return;
    const auto linkage = read_linkage(file);
    if (!linkage) return;
    manifest_.binaries[name];
    if (linkage->cubin) cubins.push_back(name);

    Paths own;
    Paths movable;  // Those that stay right wherever the bundle is opened.
    for (const std::string& entry : linkage->search) {
      const std::string plain = replace_all(entry, "${ORIGIN}", "$ORIGIN");
      const fs::path folder =
          fs::path(replace_all(plain, "$ORIGIN", file.parent_path().native())).lexically_normal();
      if (!folder.is_absolute()) continue;
      own.push_back(folder);
      if (plain.starts_with("$ORIGIN")) {
        if (name.starts_with("project/")) movable.push_back(folder);
      } else if (linkage->rpath_tag) {
        rpaths[name] = *linkage->rpath_tag;
      }
    }
    if (linkage->rpath_tag) inherited.insert_range(inherited.begin(), own);
    // Windows looks beside the program first. Python, and hosts of plugins, look beside the DLL.
    if (kWindows) inherited.push_back(file.parent_path());
    if (kWindows && name.starts_with("project/") && linkage->program) movable = inherited;
    Paths folders = linkage->rpath_tag || own.empty() ? inherited : Paths();
    // A RUNPATH into the project says more than a folder that the builder happened to have set.
    folders.append_range(movable);
    folders.append_range(search_);
    folders.append_range(own);

    for (const std::string& library : linkage->needed) {
      if (belongs_to_machine(library)) continue;
      if (kWindows && is_provided(library, *linkage, inherited)) continue;
      auto found = locate(library, folders);
      // With no RPATH, a test finds the build's library by the path that its properties give it.
      // An installed one of that name must not take its place.
      if (!found && bundled_.contains(library)) {
        if (!kWindows && bundled_.count(library) > 1) continue;  // Each test picks its own.
        found = bundled_.lower_bound(library)->second;
      }
      if (!found) found = locate_on_machine(library);
      if (is_compiler_runtime(library)) {
        if (found) found = runtime_to_bundle(*found, *linkage);
        if (found) add(name, library, *found, movable, inherited);
      } else if (found) {
        add(name, library, *found, movable, inherited);
        if (!kWindows && (!linkage->rpath_tag || rpaths.contains(name))) searched_.emplace(*found);
      } else if (linkage->program || (kWindows && name.starts_with("project/"))) {
        contents_.notes.push_back(fmt("{} needs {}, which was not found here and is not bundled",
                                      file.filename().string(), library));
      }
    }
  }

  /// Turns each binary's direct libraries into all that it loads.
  void close_over_libraries() {
    for (auto& [name, binary] : manifest_.binaries) {
      Strings& all = binary.libraries;
      for (std::size_t i = 0; i < all.size(); ++i) {
        const auto next = manifest_.binaries.find(all[i]);
        if (next == manifest_.binaries.end() || next->first == name) continue;
        for (const std::string& library : next->second.libraries) {
          if (!std::ranges::contains(all, library)) all.push_back(library);
        }
      }
      std::ranges::sort(all);
    }
  }

  /// Throws if a folder that is offered for one library would hide another from its program.
  void check_nothing_is_hidden() const {
    const auto& packing = contents_.packing;
    for (const fs::path& wanted : searched_) {
      for (const fs::path& folder : manifest_.library_dirs) {
        const std::string name = (folder / wanted.filename()).native().substr(kRoot.size() + 1);
        if (packing.files.contains(name)) {
          require_same(packing.files.at(name), wanted);
        } else if (packing.links.contains(name)) {
          require_same(origin_of(name, contents_.project()), wanted);
        } else {
          continue;
        }
        break;
      }
    }
  }

  Rpaths rpaths;
  Strings cubins;

 private:
  /// Whether Windows has the DLL, which then wins over any on PATH, or the Python that loads it.
  static bool is_provided(const std::string& library, const Linkage& user, const Paths& beside) {
    if (library.starts_with("python3") && !user.program) return true;
    return !is_visual_cpp_runtime(library) && platform::find_system_library(library) &&
           std::ranges::none_of(beside, [&](auto& folder) { return fs::exists(folder / library); });
  }

  std::optional<fs::path> locate(const std::string& library, const Paths& folders) {
    if (library.contains('/')) {
      contents_.notes.push_back(
          fmt("{} is linked by its path, which no bundle can move: give it a SONAME", library));
      return std::nullopt;
    }
    for (const fs::path& folder : folders) {
      if (folder.filename() == "stubs") continue;
      if (std::error_code error; fs::exists(folder / library, error))
        return as_listed(folder, library);
    }
    return std::nullopt;
  }

  static std::optional<fs::path> locate_on_machine(const std::string& library) {
    if (!kWindows) return platform::find_system_library(library);
    for (const fs::path& folder : platform::split_path_list(platform::variable("PATH"))) {
      if (std::error_code error; fs::exists(folder / library, error))
        return as_listed(fs::absolute(folder), library);
    }
    return platform::find_system_library(library);
  }

  /// Nothing if the distribution's C++ runtime will do, since one in a bundle hides a newer one
  /// from the Python or the profiler of the next machine. Else one copy, new enough for all its
  /// users.
  std::optional<fs::path> runtime_to_bundle(const fs::path& found, const Linkage& user) {
    if (distributions_suffices(found.filename(), user)) return std::nullopt;
    if (!runtime_suffices(found, user)) return std::nullopt;
    if (is_within(found, contents_.project())) return found;
    const std::string name = "lib/" + found.filename().string();
    auto& files = contents_.packing.files;
    if (files.contains(name) && runtime_suffices(files.at(name), user)) return files.at(name);
    files.erase(name);
    visited_.erase(name);
    return found;
  }

  void add(const std::string& user, const std::string& library, const fs::path& found,
           const Paths& movable, const Paths& inherited) {
    fs::path real = found;
    std::string name = "lib/" + (kWindows ? lowercase(library) : library);
    if (is_within(found, contents_.project())) {
      real = contents_.add(found);
      name = contents_.name_of(real);
      const bool reachable = std::ranges::any_of(
          movable, [&](const fs::path& folder) { return folder / library == found; });
      if (!reachable) offer(contents_.relocated(found.parent_path()));
    } else {
      require_same(contents_.packing.files.try_emplace(name, found).first->second, found);
      offer(fmt("{}/lib", kRoot));
    }
    Strings& libraries = manifest_.binaries[user].libraries;
    if (!std::ranges::contains(libraries, name)) libraries.push_back(name);
    for (const fs::path& other : companions_of(found)) add(name, other.filename(), other, {}, {});
    visit(name, real, inherited);
  }

  void offer(const fs::path& folder) {
    if (!std::ranges::contains(manifest_.library_dirs, folder)) {
      manifest_.library_dirs.push_back(folder);
    }
  }

  Contents& contents_;
  std::span<const fs::path> search_;
  Manifest& manifest_;
  std::set<std::string> visited_;
  std::multimap<fs::path, fs::path> bundled_;  ///< By file name.
  std::set<fs::path> searched_;  ///< Libraries for which the loader tries `library_dirs` first.
};

}  // namespace

Paths companions_of(const fs::path& library) {
  const std::string name = library.filename();
  const fs::path folder = library.parent_path();
  if (name.starts_with("cudnn64_")) return expand_glob(folder, "cudnn_*" + name.substr(5));
  if (name.starts_with("nvrtc64_")) return expand_glob(folder, "nvrtc-builtins64_*.dll");
  if (name.starts_with("libcudnn.so.")) return expand_glob(folder, "libcudnn_*" + name.substr(8));
  if (!name.starts_with("libnvrtc.so")) return {};
  // It is there under several names, and is opened by the one with a major and a minor.
  Paths found = expand_glob(folder, "libnvrtc-builtins.so.*.*");
  found.resize(std::min<std::size_t>(found.size(), 1));
  return found;
}

Rpaths add_libraries(Contents& contents, std::span<const fs::path> search, Manifest& manifest) {
  Collector collector(contents, search, manifest);
  // Programs go first, since a library may rely on the RPATH of the program that loads it.
  const auto files = contents.packing.files;
  for (const bool libraries : {false, true}) {
    for (const auto& [name, path] : files) {
      if (names_library(path) == libraries && fs::is_regular_file(path)) {
        collector.visit(name, path, {});
      }
    }
  }
  collector.check_nothing_is_hidden();
  collector.close_over_libraries();
  // A program with several cubins picks the one for its GPU, so they are data and not judged.
  if (collector.cubins.size() > 1) {
    for (const std::string& name : collector.cubins) manifest.binaries.erase(name);
  }
  return std::move(collector.rpaths);
}

}  // namespace cukiln::bundle
