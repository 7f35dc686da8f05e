#include "compile/recipe.h"

#include "compile/launcher.h"
#include "compile/words.h"

namespace cukiln::compile {
namespace {

HostCommand checked_host_command(Strings words, const Request& request) {
  std::erase(words, "-E");
  HostCommand command = parse_host_command(words);
  if (!command.refusal.empty()) throw HostUncacheable(command.refusal);
  if (request.nvcc && command.uses_module_options())
    throw HostUncacheable("the host compiler has options for C++ modules");
  return command;
}

Recipe host_recipe(const Request& request, const fs::path& folder) {
  const HostCommand command = parse_host_command(request.argv);
  Recipe recipe{.folder = folder, .env = platform::environment()};
  Step step{.role = Role::kHost, .words = command.common_words(), .outputs = {folder / "output"}};
  step.words.append_range(command.dependency_flags);
  if (!request.depfile.empty()) {
    recipe.host_depfile = folder / "output.d";
    step.words.insert(step.words.end(), {"-MF", recipe.host_depfile});
  }
  if (!request.dependency_target.empty())
    step.words.insert(step.words.end(), {"-MQ", request.dependency_target});
  step.words.insert(step.words.end(), {"-c", request.source, "-o", step.outputs.front()});
  recipe.steps.push_back(std::move(step));
  return recipe;
}

/// The pass that shows what a plain C or C++ compile reads.
Step preprocessing_for(const HostCommand& command, const fs::path& folder) {
  Step step{.role = Role::kPreprocess,
            .words = command.common_words(),
            .outputs = {folder / "source.ii"},
            .ours = true};
  step.words.insert(step.words.end(), {"-E", command.source, "-o", step.outputs.front()});
  return step;
}

}  // namespace

std::string Step::value_of(std::string_view option) const {
  const auto found = std::ranges::find(words, option);
  return words.end() - found > 1 ? *(found + 1) : "";
}

void Step::replace_word(const std::string& word, const std::string& replacement) {
  for (Strings* list : {&words, &inputs, &outputs})
    std::ranges::replace(*list, std::string(word), replacement);
}

const std::string& Recipe::output() const {
  return std::ranges::find_if_not(steps.rbegin(), steps.rend(), &Step::only_checks)
      ->outputs.front();
}

std::vector<const Step*> Recipe::with_role(Role role) const {
  std::vector<const Step*> found;
  for (const Step& step : steps) {
    if (step.role == role) found.push_back(&step);
  }
  return found;
}

bool Recipe::feeds_host(const Step& step) const {
  // cudafe++ is given the name without its folder.
  const auto stub_of = [](const Step* one) {
    return fs::path(one->value_of("--stub_file_name")).filename();
  };
  return !stub_of(&step).empty() &&
         std::ranges::contains(with_role(Role::kSplit), stub_of(&step), stub_of);
}

void Recipe::set_module_id(const std::string& id) {
  for (Step& step : steps) {
    if (step.role != Role::kSplit && step.role != Role::kDevice) continue;
    std::erase(step.words, "--gen_module_id_file");
    const std::string file = step.value_of("--module_id_file_name");
    update_file(file, id);
    if (!std::ranges::contains(step.inputs, file)) step.inputs.push_back(file);
  }
}

void work_in(platform::Environment& env, const fs::path& folder) {
  for (const char* name : {"TMPDIR", "TEMP", "TMP"}) env[name] = platform::native_text(folder);
  env[kInsideVariable] = "1";
}

Recipe make_recipe(const Request& request, const fs::path& folder) {
  Recipe recipe = request.nvcc ? dry_run(request, folder) : host_recipe(request, folder);
  work_in(recipe.env, folder);
  if (Step& last = recipe.steps.back(); last.role == Role::kHost) {
    recipe.host = checked_host_command(last.words, request);
    if (!request.module_depfile.empty()) {
      recipe.module_depfile = folder / "output.ddi";
      last.words.insert(last.words.end(), {"-fdeps-file=" + recipe.module_depfile,
                                           "-fdeps-target=" + request.output});
    }
    if (recipe.has_device_code()) {
      recipe.host_depfile = folder / "output.d";
      last.words.insert(last.words.end(), {"-MD", "-MF", recipe.host_depfile, "-MT", "output"});
      if (recipe.host->debug)
        last.words.push_back("-fdebug-prefix-map=" + folder.string() + "=/tmp");
    }
  }
  if (recipe.steps.front().role == Role::kHost) {
    recipe.steps.insert(recipe.steps.begin(), preprocessing_for(*recipe.host, folder));
  }
  recipe.preprocessor = checked_host_command(recipe.steps.front().words, request);
  if (recipe.preprocessor.source != request.source)
    throw Uncacheable("its source file was not recognised");
  return recipe;
}

}  // namespace cukiln::compile
