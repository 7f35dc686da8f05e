#include "bundle/gpu_code_check.h"

#include <algorithm>
#include <ranges>

#include "base/glob.h"
#include "cuda/fatbin.h"
#include "platform/mapped_file.h"

namespace cukiln::bundle {
namespace {

using Paths = std::vector<fs::path>;
using Archs = std::set<cuda::Arch>;

Archs read_architectures(const Paths& files) {
  Archs with_kernels;
  Archs without_kernels;
  for (const fs::path& file : files) {
    std::vector<cuda::Fatbin> fatbins;
    try {
      fatbins = cuda::read_fatbins(file);
    } catch (const Error&) {
      continue;  // It is data that only starts like an archive.
    }
    for (const cuda::Fatbin& fatbin : fatbins) {
      if (fatbin.selected_at_run_time) continue;  // It is from a static library of NVIDIA's.
      for (const cuda::Image& image : fatbin.images) {
        (fatbin.empty ? without_kernels : with_kernels).insert(image.arch);
      }
    }
  }
  return with_kernels.empty() ? without_kernels : with_kernels;
}

/// Finds PTX text, in a file of its own or embedded as a string.
Archs read_ptx_targets(const Paths& files) {
  constexpr std::string_view kDirective = "\n.target ";
  Archs archs;
  for (const fs::path& file : files) {
    const platform::MappedFile mapped(file);
    const std::string_view bytes = mapped.bytes();
    for (std::size_t start = 0;
         (start = bytes.find(kDirective, start)) != std::string_view::npos;) {
      start += kDirective.size();
      const std::string_view rest = bytes.substr(start, 16);
      if (const auto arch = cuda::Arch::parse(rest.substr(0, rest.find_first_of(", \r\n"))))
        archs.insert(*arch);
    }
  }
  return archs;
}

/// Returns the build's own files with one of `extensions`, bundled or not.
Paths list_intermediate_files(const fs::path& tree, const build::Products& products,
                              const Strings& extensions) {
  Paths files = expand_glob(tree, "**");
  files.append_range(products.generated_sources | std::views::values);
  std::erase_if(files, [&](const fs::path& file) {
    return !std::ranges::contains(extensions, file.extension().string()) ||
           file.native().contains("/CompilerIdCUDA/") || !fs::is_regular_file(file);
  });
  return files;
}

bool has_cuda_source(const config::Build& table, const Contents& contents) {
  const fs::path directory = (contents.project() / table.dir).lexically_normal();
  return std::ranges::any_of(contents.get_sources().get_files(), [&](const auto& file) {
    return file.first.ends_with(".cu") &&
           is_within((contents.project() / file.first).lexically_normal(), directory);
  });
}

std::string format_archs(const Archs& archs) {
  Strings names;
  for (const cuda::Arch& arch : archs) names.push_back(arch.name());
  return join(names, ", ");
}

}  // namespace

std::optional<std::string> check_architectures(const config::Config& config, const plan::Job& job,
                                               const build::Products& products,
                                               const Contents& contents) {
  if (job.kind != plan::Kind::kBuild || job.archs.empty()) return std::nullopt;
  const config::Build& table = config.build(job.name);
  const fs::path tree = project::Workspace{config.project}.tree(job.id);
  Paths files;
  for (const auto& [name, path] : contents.packing.files) {
    const bool is_requirement =
        path.extension() == ".whl" && !std::ranges::contains(products.wheels, path);
    if (starts_with_any(name, {"project/", "external/"}) && !is_requirement &&
        !fs::is_directory(path)) {
      files.push_back(path);
    }
  }
  Archs actual = read_architectures(files);
  if (actual.empty()) {
    // The outputs may embed the code as data. With no outputs, the objects are what was built.
    Strings extensions = {".cubin", ".fatbin", ".ptx"};
    if (products.outputs.empty()) extensions.append_range(Strings{".o", ".obj", ".a", ".so", ""});
    files.append_range(list_intermediate_files(tree, products, extensions));
    actual = read_architectures(files);
    if (actual.empty()) actual = read_ptx_targets(files);
  }
  // `archs` of [matrix] also reaches builds that have only host code.
  const bool has_outputs = !products.outputs.empty() || !products.tests.empty();
  if (actual.empty() && (!has_outputs || !has_cuda_source(table, contents))) return std::nullopt;

  Archs missing;
  Archs extra = actual;
  const std::vector<cuda::Target> targets = cuda::parse_targets(job.archs);
  for (const cuda::Target& target : targets) {
    // A project may turn 90 into 90a, which runs on the same GPU.
    const auto matches = [&](const cuda::Arch& arch) { return arch.number == target.arch.number; };
    if (std::ranges::none_of(actual, matches)) missing.insert(target.arch);
    std::erase_if(extra, matches);
  }
  if (actual.empty()) {
    throw Error(
        {.message = fmt("[build.{}] has `archs` and .cu sources, but its outputs have no GPU code",
                        job.name),
         .place = table.place,
         .hint = "make the project build its CUDA code on a machine with no GPU, as FORCE_CUDA=1 "
                 "in `env` does for many "
                 "PyTorch extensions; if this build has only host code, set `archs` on the other "
                 "builds instead"});
  }
  if (!missing.empty()) {
    throw Error(
        {.message = fmt("the outputs of [build.{}] have no GPU code for {}, which `archs` names",
                        job.name, format_archs(missing)),
         .place = table.place,
         .cause = "they have code for " + format_archs(actual),
         .hint = "pass {archs} or $CUKILN_GENCODE to the project's own setting for architectures, "
                 "or change `archs`"});
  }
  if (extra.empty() || targets.size() < job.archs.size()) return std::nullopt;
  return fmt("the outputs also have GPU code for {}, which `archs` does not name",
             format_archs(extra));
}

}  // namespace cukiln::bundle
