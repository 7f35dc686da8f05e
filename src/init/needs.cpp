#include "init/needs.h"

#include "cuda/releases.h"

namespace cukiln::init {
namespace {

/// How a component's headers and libraries start, in lower case.
constexpr std::pair<const char*, const char*> kSigns[] = {
    {"cublas", "cublas"},     {"cufft", "cufft"},
    {"curand", "curand"},     {"cusparse", "cusparse"},
    {"cusolver", "cusolver"}, {"cufile", "cufile"},
    {"npp", "npp"},           {"nvjpeg", "nvjpeg"},
    {"nvrtc", "nvrtc"},       {"nvjitlink", "nvjitlink"},
    {"nvfatbin", "nvfatbin"}, {"nvtx", "nvtx"},
    {"nvtoolsext", "nvtx"},   {"nvml", "nvml"},
    {"nvidia-ml", "nvml"},    {"cuda_profiler_api", "profiler-api"},
    {"cupti", "cupti"},       {"cudnn", "cudnn"},
    {"nccl", "nccl"}};

void add_component(std::set<std::string>& names, std::string_view word) {
  for (const auto& [start, name] : kSigns) {
    if (word.starts_with(start)) names.insert(name);
  }
}

/// From -lcublas, CUDA::cublas, find_package(NCCL), "cublas" and Cargo's dylib=cublas.
std::set<std::string> linked_components(const std::string& rules) {
  std::set<std::string> names;
  for (std::string word : words_of(lowercase(rules), " \t\r\n\"'(),;=[]{}$")) {
    for (const std::string_view prefix : {"-l", "cuda::", "cuda_"}) {
      if (word.starts_with(prefix)) word.erase(0, prefix.size());
    }
    if (word.find_first_of("./") == std::string::npos) add_component(names, word);
  }
  return names;
}

/// `own` are the names of the project's files, in lower case.
void add_includes(const std::string& file, const std::string& text,
                  const std::set<std::string>& own, Needs& needs) {
  // A header may never be included.
  int conditions = fs::path(file).extension().string().contains('h') ? 1 : 0;
  for (const std::string_view line : lines(text)) {
    if (!trim(line).starts_with('#')) continue;
    const Strings words = words_of(lowercase(line), " \t#<>\"");
    if (words.empty()) continue;
    conditions += words[0].starts_with("if") ? 1 : words[0] == "endif" ? -1 : 0;
    if (words.size() < 2 || words[0] != "include" || own.contains(words[1])) continue;
    std::set<std::string>& names = conditions > 0 ? needs.components : needs.sure_components;
    add_component(names, words[1]);
    // PyTorch's own headers include these.
    if (words[1].starts_with("aten/cuda/")) names.insert({"cublas", "cusolver"});
  }
}

void add_old_calls(const std::string& file, const std::string& text, Needs& needs) {
  // What a major removed, or gave other parameters, and old code often uses.
  static const std::pair<int, const char*> kDropped[] = {
      {12, "cudaBindTexture"},  {13, "cudaThreadSynchronize"},
      {13, "cudaThreadExit"},   {13, ".clockRate"},
      {13, ".memoryClockRate"}, {13, ".computeMode"},
      {13, ".deviceOverlap"},   {13, ".kernelExecTimeoutEnabled"},
      {13, "<nvToolsExt.h>"},   {13, "cudaMemPrefetchAsync("},
      {13, "cudaMemAdvise("},   {13, "cuCtxCreate("}};
  static const Pattern knows_versions(
      R"((VERSION|MAJOR__)[ )]*[<>]=? *1[2-9]|cudaMemLocation|CUctxCreateParams|)"
      R"(cuCtxCreate\([^,]+, *(NULL|nullptr))");
  for (const auto& [major, call] : kDropped) {
    if (needs.old_calls.contains(major) || !text.contains(call) || knows_versions.found_in(text))
      continue;
    needs.old_calls[major] = fmt("{} uses {}", file, words_of(call, ".(")[0]);
  }
}

std::optional<cuda::Arch> oldest_fixed_arch(const std::string& rules) {
  std::optional<cuda::Arch> oldest;
  for (const std::string& word : words_of(rules, " \t\r\n\"'\\(),;=[]")) {
    const auto arch =
        starts_with_any(word, {"sm_", "compute_"}) ? cuda::Arch::parse(word) : std::nullopt;
    if (arch && (!oldest || *arch < *oldest)) oldest = arch;
  }
  return oldest;
}

}  // namespace

std::string Needs::objection_to(const cuda::Version& version) const {
  if (fixed_arch && !cuda::why_cannot_build(version, *fixed_arch).empty()) {
    return fmt("the build names {}, which CUDA {} cannot compile for", fixed_arch->name(),
               version.text());
  }
  if (old_calls.empty() || old_calls.begin()->first > version.major()) return "";
  return fmt("{}, which CUDA {} changed or removed", old_calls.begin()->second,
             old_calls.begin()->first);
}

Needs needs_of(const Project& project, const Sketch& sketch) {
  Needs needs{.components = linked_components(sketch.rules),
              .sure_components = linked_components(sketch.sure_rules),
              .fixed_arch = oldest_fixed_arch(sketch.sure_rules)};
  const Strings sources = project.files(R"(\.(cu|cuh|c|cc|cpp|cxx|h|hh|hpp|hxx|inl)$)");
  std::set<std::string> own;
  for (const std::string& file : sources) own.insert(lowercase(file.substr(file.rfind('/') + 1)));
  for (const std::string& file : sources) {
    const std::string text = project.read(file);
    add_includes(file, text, own, needs);
    add_old_calls(file, text, needs);
  }
  needs.components.insert_range(needs.sure_components);
  return needs;
}

}  // namespace cukiln::init
