#include "compile/module_id.h"

#include "compile/cutoff.h"
#include "compile/words.h"

namespace cukiln::compile {
namespace {

/// A deterministic tail is a short name, the CRC-32 of a longer one, or --frandom-seed in hex.
constexpr std::size_t kMaxDeterministicTailLength = 8;

std::string make_stable_id(const Steps& steps) {
  std::string name = fs::path(steps.recipe.preprocessor.source).filename();
  std::ranges::replace_if(name, [](char c) { return !is_identifier_char(c) || c == '$'; }, '_');
  const Digest digest = sha256(steps.setting.source_name);
  return fmt("_{}_{}_{}_{}", digest.substr(0, kPathFieldLength), name.size(), name,
             digest.substr(kPathFieldLength, kMaxDeterministicTailLength));
}

/// Returns the tail of an id that nvcc generated, or nothing if it differs between runs.
std::optional<std::string> parse_deterministic_tail(std::string_view id) {
  const std::size_t length_start = kPathFieldLength + 2;
  const std::size_t length_end = id.find('_', length_start);
  if (length_end == kNowhere) return std::nullopt;
  const auto name_length =
      parse_number<std::size_t>(id.substr(length_start, length_end - length_start));
  const std::size_t tail_start = length_end + name_length.value_or(id.size()) + 2;
  if (id.size() <= tail_start || id.size() > tail_start + kMaxDeterministicTailLength)
    return std::nullopt;
  return std::string(id.substr(tail_start));
}

bool is_relocatable(const Recipe& recipe) {
  return std::ranges::any_of(recipe.preprocessor.macros,
                             [](const std::string& macro) {
                               return starts_with_any(macro, {"__CUDACC_RDC__", "__CUDACC_EWP__"});
                             }) ||
         std::ranges::any_of(recipe.steps, [](const Step& step) {
           return std::ranges::contains(step.words, "--device-c") ||
                  std::ranges::contains(step.words, "--partial-link");
         });
}

const Step& find_generator(const Recipe& recipe) {
  const auto generator = std::ranges::find_if(recipe.steps, [](const Step& step) {
    return std::ranges::contains(step.words, "--gen_module_id_file");
  });
  if (generator == recipe.steps.end() || generator->value_of("--orig_src_path_name").empty())
    throw Uncacheable("no step of nvcc has --gen_module_id_file and --orig_src_path_name");
  return *generator;
}

bool writes_ir(const Step* cicc) {
  return std::ranges::any_of(cicc->words, [](const std::string& word) {
    return word.starts_with('-') && contains_any(word, {"lto", "optix"});
  });
}

}  // namespace

ModuleId::ModuleId(Steps& steps, AnonymousNamespaces namespaces)
    : steps_(steps),
      namespaces_(namespaces),
      relocatable_(is_relocatable(steps.recipe)),
      generator_(find_generator(steps.recipe)),
      text_(make_stable_id(steps)) {
  const Recipe& recipe = steps.recipe;
  const std::vector<const Step*> device_steps = recipe.with_role(Role::kDevice);
  const bool has_split = generator_.role == Role::kSplit;
  if (relocatable_ && std::ranges::any_of(device_steps, writes_ir)) {
    // IR cannot be searched for the id.
    start_with_link_id();
  } else if (has_split && relocatable_ && !device_steps.empty() &&
             !allows_id_replacement(*device_steps.front())) {
    // Such code holds the source's path anyway, so a deterministic link id costs no reuse.
    read_nvcc_id(generator_.value_of("--orig_src_path_name"), true);
    is_link_id_ = salt_.has_value();
  } else if (has_split && !device_steps.empty() && (relocatable_ || namespaces.outside_toolkit)) {
    // With nvcc's tail in the stable id, this run of cudafe++ is the only one.
    read_nvcc_id("/" + steps.setting.source_name, true);
  }
}

void ModuleId::read_nvcc_id(const std::string& source_path, bool adopt_id) {
  Step step = generator_;
  *(std::ranges::find(step.words, "--orig_src_path_name") + 1) = source_path;
  step.outputs.push_back(step.value_of("--module_id_file_name"));
  const bool writes_real_outputs = adopt_id && step.role == Role::kSplit;
  for (const std::string& output : writes_real_outputs ? Strings{} : Strings(step.outputs))
    step.replace_word(output, output + ".id" + fs::path(output).extension().string());
  if (step.role == Role::kDevice && ignores_positions(step) && passes_self_test(steps_))
    step = as_probe(step, step.outputs.front());
  Messages messages = steps_.run_cached(step);
  std::string id = read_file(step.outputs.back());
  has_read_nvcc_id_ = true;
  salt_ = parse_deterministic_tail(id);
  if (!salt_ || !adopt_id) return;
  text_ = std::move(id);
  salt_ = "";
  if (writes_real_outputs) split_messages_ = std::move(messages);
}

std::optional<std::string> ModuleId::get_salt() {
  if (!has_read_nvcc_id_) read_nvcc_id("/" + steps_.setting.source_name, false);
  return salt_;
}

void ModuleId::switch_to_link_id() {
  is_link_id_ = true;
  split_messages_.reset();
  text_.replace(1, kPathFieldLength, make_path_field(steps_.setting, get_salt()));
}

void ModuleId::start_with_link_id() {
  read_nvcc_id(generator_.value_of("--orig_src_path_name"), true);
  is_link_id_ = salt_.has_value();
  if (!is_link_id_) switch_to_link_id();
}

bool ModuleId::is_in_linkable_device_code(const Step& cicc) const {
  // Without a host object, the PTX or cubin may be passed to a linker as it is.
  if (is_link_id_ || (!relocatable_ && steps_.recipe.host)) return false;
  const std::string ptx = read_file(cicc.outputs.front());
  for (std::size_t at = 0; (at = find_text(ptx, text_, at)) != kNowhere; ++at) {
    const std::string_view line = std::string_view(ptx).substr(ptx.rfind('\n', at) + 1);
    if (relocatable_ || starts_with_any(line, {".visible", ".weak", ".extern", ".common"}))
      return true;
  }
  return false;
}

// Debug information spells names as decimal bytes, and has a checksum of the PTX.
bool allows_id_replacement(const Step& cicc) { return ignores_positions(cicc); }

void replace_id_in_outputs(const Step& step, const std::string& old_id, const std::string& new_id) {
  for (const std::string& output : step.outputs) {
    if (const auto content = read_if_present(output))
      write_file(output, replace_all(*content, old_id, new_id));
  }
}

}  // namespace cukiln::compile
