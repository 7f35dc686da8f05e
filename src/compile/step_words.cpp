#include "compile/step_words.h"

#include "compile/words.h"

namespace cukiln::compile {
namespace {

Role role_of(const Strings& words) {
  const std::string program = platform::program_name(words.front());
  if (program == "cudafe++") return Role::kSplit;
  if (program == "cicc") return Role::kDevice;
  if (program == "ptxas") return Role::kAssemble;
  if (program == "fatbinary") return Role::kFatbin;
  if (std::ranges::contains(words, "-E")) return Role::kPreprocess;
  if (std::ranges::contains(words, "-c")) return Role::kHost;
  throw Uncacheable(fmt("nvcc would run {}", program));
}

Strings outputs_of(const Step& step) {
  Strings outputs;
  for (const std::string& word : step.words) {
    if (step.role == Role::kFatbin && starts_with_any(word, {"--embedded-fatbin=", "--create="})) {
      outputs.insert(word.starts_with("--create=") ? outputs.end() : outputs.begin(),
                     word.substr(word.find('=') + 1));
    }
  }
  if (step.role == Role::kSplit) return {step.value_of("--gen_c_file_name")};
  if (step.role != Role::kFatbin) outputs = {step.value_of("-o")};
  if (step.role == Role::kDevice)
    outputs.insert(outputs.end(), {step.value_of("--stub_file_name"), step.value_of("-olto")});
  std::erase(outputs, "");
  return outputs;
}

bool may_name_a_file(const std::string& word) {
  const std::string value =
      word.substr(word.starts_with('-') ? std::min(word.find('='), word.size() - 1) + 1 : 0);
  std::error_code ignored;
  return word.contains('/') || word.contains('\\') || word.contains(kTemporaryStart) ||
         fs::is_regular_file(value, ignored) ||
         starts_with_any(word, {"--list", "--xref", "--error_output", "--timing", "--pch",
                                "--create_pch", "-keep", "--keep-"}) ||
         word.contains("time-trace");
}

}  // namespace

Step read_step(Strings words) {
  Step step{.role = role_of(words), .words = std::move(words)};
  step.outputs = outputs_of(step);
  return step;
}

bool writes_within(const Step& step, const fs::path& folder) {
  if (step.only_checks()) {
    return std::ranges::any_of(
        step.words, [](const std::string& word) { return word.starts_with("-arch=compute_"); });
  }
  return !step.outputs.empty() && std::ranges::all_of(step.outputs, [&](const std::string& file) {
    return is_within(file, folder);
  });
}

void find_inputs(Step& step, const fs::path& folder,
                 const std::function<bool(const std::string&)>& is_made) {
  for (std::size_t i = 1; i < step.words.size(); ++i) {
    const std::string& word = step.words[i];
    const std::size_t at = word.find(folder.native());
    const std::string file = at == kNowhere ? "" : word.substr(at);
    if (std::ranges::contains(step.outputs, file) || word.starts_with("--ident=") ||
        is_one_of(step.words[i - 1],
                  {"--orig_src_file_name", "--orig_src_path_name", "--module_id_file_name",
                   "--include_file_name", "--stub_file_name", "--gen_c_file_name",
                   "--gen_device_file_name", "--compiler_bindir", "--sdk_dir"})) {
      continue;
    }
    if (is_made(file)) {
      step.inputs.push_back(file);
    } else if (may_name_a_file(word)) {
      throw Uncacheable(fmt("{} may use a file named in {}", platform::program_name(step.words[0]),
                            option_name(word)));
    }
  }
}

bool writes_debug_cubin(const Step& step) {
  return std::ranges::any_of(step.words, [](const std::string& word) {
    return is_one_of(word, {"-g", "--device-debug", "-lineinfo", "--generate-line-info"});
  });
}

std::string with_fixed_names(std::string text) {
  for (std::size_t at = 0; (at = text.find(kTemporaryStart, at)) != kNowhere; ++at) {
    if (at + kTemporaryStem.size() <= text.size() && text[at + kTemporaryStem.size() - 1] == '_') {
      text.replace(at, kTemporaryStem.size(), kTemporaryStem);
    }
  }
  return text;
}

}  // namespace cukiln::compile
