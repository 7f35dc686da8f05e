#include "build/wheel_merge.h"

#include <algorithm>

#include "base/error.h"
#include "base/hash.h"
#include "base/parallel.h"
#include "build/wheel_dispatch.h"
#include "build/wheel_file.h"

namespace cukiln::build {
namespace {

/// By major, newest first.
using Wheels = std::map<int, WheelFile, std::greater<>>;

void require_same(const Wheels& wheels) {
  const auto facts = [](const WheelFile& wheel) {
    const Strings parts = split(fs::path(wheel.plain_name).stem().native(), '-');
    return std::map<std::string, std::string>{
        {"name", wheel.name},
        {"version", wheel.version},
        {"tags", join(Strings(wheel.tags.begin(), wheel.tags.end()), ", ")},
        {"tags of their file names",
         join(std::span(parts).last(std::min<std::size_t>(3, parts.size())), "-")}};
  };
  const WheelFile& first = wheels.begin()->second;
  for (const auto& [major, wheel] : wheels) {
    for (const auto& [fact, value] : facts(wheel)) {
      if (value == facts(first).at(fact)) continue;
      throw Error({.message = fmt("the wheels differ in {}", fact),
                   .cause = fmt("{} has {}, and {} has {}", first.path.string(),
                                facts(first).at(fact), wheel.path.string(), value),
                   .hint = "merge builds of one release, for one Python and platform"});
    }
  }
}

/// The folders to split, each with a final slash.
std::set<std::string> find_packages(const Wheels& wheels, const std::string& asked) {
  std::set<std::string> packages;
  for (const auto& [major, wheel] : wheels) {
    for (const auto& [name, file] : wheel.files) {
      if (!name.ends_with("/__init__.py") || split(name, '/')[0].contains('.')) continue;
      packages.insert(name.substr(0, name.rfind('/') + 1));
    }
  }
  const std::set<std::string> all = packages;
  std::erase_if(packages, [&](const std::string& package) {
    if (!asked.empty()) return package != replace_all(asked, ".", "/") + "/";
    return std::ranges::any_of(all, [&](const std::string& outer) {
      return outer != package && package.starts_with(outer);
    });
  });
  if (packages.empty()) {
    throw Error({.message = asked.empty() ? "the wheels hold no package to split"
                                          : fmt("the wheels hold no package `{}`", asked),
                 .hint = "the modules that differ must be in a folder with an __init__.py"});
  }
  for (const auto& [major, wheel] : wheels) {
    for (const std::string& package : packages) {
      if (!wheel.files.contains(package + "__init__.py")) {
        throw Error(fmt("{} has no {}__init__.py", wheel.path.string(), package));
      }
      if (wheel.files.contains(fmt("{}cu{}/__init__.py", package, major))) {
        throw Error(wheel.path.string() + " is already a merged wheel");
      }
    }
  }
  return packages;
}

/// A requirement as that of the extra `cu12`, or of `test-cu12` if it is of the extra `test`.
/// Installers try each extra by itself, so no marker can ask for two. Returns the extra too.
std::pair<std::string, std::string> confine(std::string requirement, std::string extra) {
  const std::size_t marker = std::min(requirement.find(';'), requirement.size());
  const std::size_t open = requirement.find_first_of("'\"", requirement.find("extra", marker));
  if (open != std::string::npos) {
    const std::string own =
        requirement.substr(open + 1, requirement.find(requirement[open], open + 1) - open - 1);
    if (own != extra) extra.insert(0, own + "-");
    return {requirement.replace(open + 1, own.size(), extra), extra};
  }
  const std::string condition =
      marker == requirement.size() ? "" : fmt("({}) and ", trim(requirement.substr(marker + 1)));
  return {fmt("{} ; {}extra == \"{}\"", trim(requirement.substr(0, marker)), condition, extra),
          extra};
}

/// The newest wheel's, except that what only some majors require moves to their `cuNN` extras.
std::string merged_metadata(const Wheels& wheels) {
  std::map<std::string, std::vector<int>> users;
  for (const auto& [major, wheel] : wheels) {
    for (const std::string& line : header_values(wheel.metadata, "Requires-Dist")) {
      if (!std::ranges::contains(users[line], major)) users[line].push_back(major);
    }
  }
  const std::string& metadata = wheels.begin()->second.metadata;
  std::erase_if(users, [&](const auto& entry) { return entry.second.size() == wheels.size(); });
  if (users.empty()) return metadata;

  std::string header;
  std::string_view body;
  for (const std::string_view line : lines(metadata)) {
    if (line.empty()) {
      body = std::string_view(metadata).substr(line.data() - metadata.data());
      break;
    }
    if (!users.contains(join(header_values(line, "Requires-Dist"), "")))
      header += fmt("{}\n", line);
  }
  std::set<std::string> extras(std::from_range, header_values(metadata, "Provides-Extra"));
  const auto provide = [&](const std::string& extra) {
    if (extras.insert(extra).second) header += fmt("Provides-Extra: {}\n", extra);
  };
  for (const auto& [major, wheel] : wheels) {
    provide(fmt("cu{}", major));
    for (const auto& [line, majors] : users) {
      if (!std::ranges::contains(majors, major)) continue;
      const auto [requirement, extra] = confine(line, fmt("cu{}", major));
      provide(extra);
      header += fmt("Requires-Dist: {}\n", requirement);
    }
  }
  return header.append(body);
}

class Layout {
 public:
  Layout(const Wheels& wheels, std::set<std::string> packages) : packages_(std::move(packages)) {
    const WheelFile& newest = wheels.begin()->second;
    keeps_libs_ = std::ranges::any_of(newest.files | std::views::keys, [&](const auto& name) {
      return (name.ends_with(".so") || name.ends_with(".pyd")) && !is_vendored(name) &&
             package_of(name) == packages_.end();
    });
    Strings majors;
    for (const auto& [major, wheel] : wheels) {
      majors.push_back(std::to_string(major));
      for (const auto& [name, file] : wheel.files) {
        if (!name.starts_with(wheel.info)) place(major, name, file);
      }
    }
    for (const auto& [name, file] : newest.files) {
      if (name.starts_with(newest.info)) copies_[name] = &file;
    }
    for (const std::string& package : packages_) {
      texts_[package + "__init__.py"] =
          replace_all(kDispatchScript, "@MAJORS@", join(majors, ", "));
    }
    copies_.erase(newest.info + "METADATA");
    texts_[newest.info + "METADATA"] = merged_metadata(wheels);
  }

  void write(const fs::path& path, const std::string& info) const {
    ZipWriter zip(path);
    std::string record;
    const auto note = [&](const std::string& name, const std::string& hash, std::uint64_t size) {
      const bool plain = name.find_first_of(",\"\n") == std::string::npos;
      record +=
          fmt("{},{},{}\n", plain ? name : '"' + replace_all(name, "\"", "\"\"") + '"', hash, size);
    };
    for (const bool last : {false, true}) {  // A wheel's metadata comes last.
      for (const auto& [name, file] : copies_) {
        if (name.starts_with(info) != last) continue;
        zip.copy(file->member, name);
        note(name, file->hash, file->member.size);
      }
      for (const auto& [name, text] : texts_) {
        if (name.starts_with(info) != last) continue;
        zip.add(name, text);
        note(name, record_hash(sha256(text)), text.size());
      }
    }
    zip.add(info + "RECORD", record + info + "RECORD,,\n");
    zip.finish();
  }

 private:
  static bool is_vendored(const std::string& name) {
    return split(name, '/')[0].ends_with(".libs");
  }

  [[nodiscard]] std::set<std::string>::const_iterator package_of(const std::string& name) const {
    return std::ranges::find_if(
        packages_, [&](const std::string& folder) { return name.starts_with(folder); });
  }

  void place(int major, const std::string& name, const WheelFile::File& file) {
    const auto package = package_of(name);
    if (package != packages_.end()) {
      const std::string rest = name.substr(package->size());
      copies_[fmt("{}cu{}/{}", *package, major, rest)] = &file;
      // Type checkers, Cython and compilers look for these without importing anything.
      if (rest == "py.typed" || rest == "__init__.pyi" || rest == "__init__.pxd" ||
          rest == "_version.py" || rest.starts_with("_include/")) {
        copies_.try_emplace(name, &file);
      }
    } else if (is_vendored(name)) {
      // Extensions reach auditwheel's folder by a relative path, and are now one level deeper.
      for (const std::string& folder : packages_) share(split(folder, '/')[0] + "/" + name, file);
      if (keeps_libs_) share(name, file);
    } else {
      share(name, file);
    }
  }

  void share(const std::string& name, const WheelFile::File& file) {
    const WheelFile::File& first = *copies_.try_emplace(name, &file).first->second;
    if (first.hash == file.hash) return;
    throw Error({.message = fmt("`{}` differs between the wheels", file.member.name),
                 .cause = "it is outside the package, so the merged wheel can hold only one",
                 .hint = "move it into the package, or make it the same for every CUDA major"});
  }

  std::set<std::string> packages_;
  bool keeps_libs_ = false;  ///< Some extension stays where it is.
  std::map<std::string, const WheelFile::File*> copies_;
  std::map<std::string, std::string> texts_;
};

}  // namespace

int cuda_major_of(const fs::path& wheel) {
  if (const int major = WheelFile(wheel).guess_cuda_major()) return major;
  throw Error({.message = fmt("cannot tell the CUDA major of {}", wheel.string()),
               .hint = "end its name in .cu12.whl, .cu13.whl and so on",
               .exit = Exit::kUsage});
}

fs::path merge_wheels(const std::vector<MajorWheel>& inputs, const fs::path& folder,
                      const std::string& package) {
  if (inputs.size() < 2) {
    throw Error({.message = "a merge needs at least two wheels",
                 .hint = "a wheel for one CUDA major is complete as it is",
                 .exit = Exit::kUsage});
  }
  Wheels wheels;
  for (const auto& [major, path] : inputs) {
    const auto [entry, is_new] = wheels.try_emplace(major, path);
    if (!is_new) {
      throw Error(
          fmt("{} and {} are both for CUDA {}", entry->second.path.string(), path.string(), major));
    }
  }
  require_same(wheels);
  const WheelFile& newest = wheels.begin()->second;
  const fs::path merged = folder / newest.plain_name;
  for (const MajorWheel& input : inputs) {
    if (fs::exists(merged) && fs::equivalent(merged, input.path)) {
      throw Error({.message = "the merged wheel would replace " + input.path.string(),
                   .hint = "give another folder to `-o`",
                   .exit = Exit::kUsage});
    }
  }
  const std::set<std::string> packages = find_packages(wheels, package);
  parallel_for(inputs.size(), inputs.size(),
               [&](std::size_t index) { wheels.at(inputs[index].major).verify(); });
  const Layout layout(wheels, packages);
  const TempDir scratch(folder);
  layout.write(scratch.path() / "part", newest.info);
  fs::rename(scratch.path() / "part", merged);
  return merged;
}

}  // namespace cukiln::build
