// Toolkits that are on this machine already.
#include <algorithm>
#include <ranges>

#include "base/glob.h"
#include "base/json.h"
#include "platform/process.h"
#include "toolkit/layout.h"
#include "toolkit/sources.h"

namespace cukiln::toolkit {
namespace {

/// The root of a real nvcc. One on PATH may be a link, a wrapper script, or a compiler cache.
std::optional<fs::path> root_of(const fs::path& nvcc) {
  std::error_code missing;
  const fs::path real = fs::canonical(nvcc, missing);
  if (missing || platform::program_name(real) != "nvcc") return std::nullopt;
  fs::path root = real.parent_path().parent_path();
  // Debian's is a script in /usr/bin, with its headers in /usr/include.
  if (fs::exists(real.parent_path() / "nvcc.profile") || real == "/usr/bin/nvcc") return root;
  if (!platform::find_program(real, "")) return std::nullopt;
  constexpr std::string_view kHere = "#$ _HERE_=";
  const std::string steps = platform::run({.argv = {real, "--dryrun", "-E", "probe.cu"},
                                           .timeout = std::chrono::minutes(1)})
                                .err;
  for (const std::string_view line : lines(steps)) {
    if (line.starts_with(kHere))
      return fs::weakly_canonical(line.substr(kHere.size())).parent_path();
  }
  if (fs::exists(root / "include/cuda_runtime.h")) return root;
  return std::nullopt;
}

bool has_file(const fs::path& root, const std::string& marker) {
  const std::string in_target = marker.starts_with("lib64/") ? "lib/" + marker.substr(6) : marker;
  return fs::exists(root / marker) || fs::exists(root / (marker + ".exe")) ||
         fs::exists(root / (marker + ".bat")) ||
         !expand_glob(root, "targets/*/" + in_target).empty();
}

/// For cuDNN, NCCL and Nsight Compute, which have versions of their own.
bool has_own_version(const fs::path& root, const cuda::Part& part) {
  if (part.version.empty()) return true;
  if (part.component->name == "ncu") {
    const auto ncu = platform::find_program(root / "bin/ncu", "");
    return ncu && has_version(*ncu, part.version);
  }
  const bool cudnn = part.component->name == "cudnn";
  const fs::path name = cudnn ? "include/cudnn_version.h" : "include/nccl.h";
  const std::string header =
      read_if_present((fs::exists(root / name) ? root : target_dir(root)) / name).value_or("");
  cuda::Version found;
  for (const char* level : {"MAJOR", "MINOR", cudnn ? "PATCHLEVEL" : "PATCH"}) {
    const std::string start = fmt("#define {}_{} ", cudnn ? "CUDNN" : "NCCL", level);
    for (const std::string_view line : lines(header)) {
      if (!line.starts_with(start)) continue;
      found.parts.push_back(parse_number<int>(trim(line.substr(start.size()))).value_or(-1));
    }
  }
  // The headers do not have the fourth number, which counts builds.
  cuda::Version wanted = *cuda::Version::parse(part.version);
  if (wanted.parts.size() > 3) wanted.parts.pop_back();
  return found.within(wanted);
}

}  // namespace

bool has_version(const fs::path& program, const std::string& wanted) {
  if (wanted.empty()) return true;
  std::string text = platform::run({.argv = {program, "--version"},
                                    .timeout = std::chrono::minutes(1),
                                    .merge_stderr = true})
                         .out;
  std::ranges::replace_if(text, [](char c) { return c != '.' && (c < '0' || c > '9'); }, ' ');
  for (const std::string& word : split(text, ' ')) {
    const auto version = cuda::Version::parse(word);
    if (!version || version->parts.size() < 2) continue;
    return cuda::Version::parse(wanted) && version->within(*cuda::Version::parse(wanted));
  }
  return false;
}

std::optional<Installed> probe_installed(const fs::path& root) {
  if (!platform::find_program(root / "bin/nvcc", "")) return std::nullopt;
  const std::string out =
      platform::run({.argv = {root / "bin/nvcc", "--version"}, .timeout = std::chrono::minutes(1)})
          .out;
  // "Cuda compilation tools, release 12.8, V12.8.93"
  const std::size_t at = out.find(", V");
  if (at == std::string::npos) return std::nullopt;
  const auto version =
      cuda::Version::parse(out.substr(at + 3, out.find_first_of("\r\n", at) - at - 3));
  if (!version) return std::nullopt;
  return Installed{root, *version};
}

Paths installed_roots() {
  Paths compilers = {platform::variable("CUDACXX")};
  const std::string nvcc = platform::exe("nvcc");
  for (const fs::path& folder : platform::split_path_list(platform::variable("PATH"))) {
    compilers.push_back(folder / nvcc);
  }
  for (const char* name : {"CUDA_HOME", "CUDA_PATH", "CUDAToolkit_ROOT"}) {
    if (const fs::path root = platform::variable(name); !root.empty()) {
      compilers.push_back(root / "bin" / nvcc);
    }
  }
  if (kWindows) {
    compilers.append_range(expand_glob(platform::variable("ProgramFiles"),
                                       "NVIDIA GPU Computing Toolkit/CUDA/v*/bin/nvcc.exe") |
                           std::views::reverse);
  } else {
    compilers.append_range(Paths{"/usr/local/cuda/bin/nvcc", "/opt/cuda/bin/nvcc"});
    compilers.append_range(expand_glob("/usr/local", "cuda-*/bin/nvcc") | std::views::reverse);
  }
  Paths roots;
  for (const fs::path& compiler : compilers) {
    const auto root = root_of(compiler);
    if (root && !std::ranges::contains(roots, *root)) roots.push_back(*root);
  }
  return roots;
}

bool is_version(const Installed& installed, const std::string& wanted) {
  const auto version = cuda::Version::parse(wanted);
  if (!version) return true;
  if (version->parts.size() < 3 || names_nvcc_build(*version)) {
    return installed.version.within(*version);
  }
  // nvcc does not know which update it is part of; NVIDIA's installers write that down.
  const Json about =
      Json::parse(read_if_present(installed.root / "version.json").value_or(""), nullptr, false);
  return about.is_object() && about.value("/cuda/version"_json_pointer, Json()) == version->text();
}

Strings missing_components(const fs::path& root, const Strings& components,
                           const cuda::Version& cuda) {
  Strings missing;
  for (const cuda::Part& part : cuda::expand_components(components, cuda)) {
    const Strings markers = split(part.component->marker, ' ');
    if (part.optional || markers.empty()) continue;
    if (std::ranges::none_of(markers, [&](const auto& marker) { return has_file(root, marker); })) {
      missing.emplace_back(part.component->name);
    } else if (!has_own_version(root, part)) {
      missing.push_back(fmt("{}@{}", part.component->name, part.version));
    }
  }
  return missing;
}

}  // namespace cukiln::toolkit
