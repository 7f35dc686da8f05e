// cukiln in the place of cudafe++, cicc or ptxas, called by the real nvcc.
#include "compile/cutoff.h"
#include "compile/module_id.h"
#include "compile/shadow.h"
#include "compile/step_words.h"
#include "compile/words.h"
#include "platform/console.h"
#include "platform/interrupt.h"

namespace cukiln::compile {
namespace {

fs::path real_tool(const std::string& name) {
  const fs::path own = platform::variable(kShadowToolsVariable);
  std::vector<fs::path> folders = platform::split_path_list(platform::variable("PATH"));
  if (name == "cicc") folders.insert(folders.begin(), platform::variable(kShadowCiccVariable));
  for (const fs::path& folder : folders) {
    if (folder.empty() || folder == own) continue;
    if (const auto found = platform::find_program(name, folder.native())) return *found;
  }
  throw Error(fmt("there is no `{}` in the toolkit", name));
}

Step checked_step(const Strings& command, const fs::path& folder) {
  Step step = read_step(command);
  if (!writes_within(step, folder))
    throw Uncacheable("only objects are cached with this host compiler");
  if (step.role == Role::kAssemble && writes_debug_cubin(step))
    throw Uncacheable("a cubin with debug or line information holds its own name");
  find_inputs(step, folder, [](const std::string& file) { return fs::is_regular_file(file); });
  if (step.inputs.size() != 1) throw Uncacheable("nvcc's steps are not the usual ones");
  return step;
}

Messages run_cicc(Steps& steps, const Step& cicc) {
  if (!passes_self_test(steps)) return steps.run_cached(cicc);
  const std::string content = read_file(cicc.inputs.front());
  const Preprocessed text(content, steps.setting);
  if (text.asks_for_positions()) return compile_device_code(steps, cicc, nullptr);
  const PinnedText pinned = pin(cicc.inputs.front(), text, steps.setting);
  return compile_device_code(steps, cicc, &pinned);
}

/// Runs cicc with an id that is the same for every link id of its source, where it can.
Messages run_device_step(Steps& steps, Recipe& recipe, const std::string& id) {
  Step& cicc = recipe.steps.front();
  if (!allows_id_replacement(cicc) || id.size() <= kPathFieldLength) return run_cicc(steps, cicc);
  const std::string stable_id = std::string(id).replace(1, kPathFieldLength, kPathFieldLength, '0');
  // The steps for other architectures read the real file meanwhile.
  cicc.replace_word(cicc.value_of("--module_id_file_name"), cicc.outputs.front() + ".module_id");
  recipe.set_module_id(stable_id);
  const Messages messages = run_cicc(steps, cicc);
  replace_id_in_outputs(cicc, stable_id, id);
  return {replace_all(messages.out, stable_id, id), replace_all(messages.err, stable_id, id)};
}

/// The object is never seen here, so it gets the link id wherever a linker may see one.
Messages run_step(Steps& steps, Recipe& recipe) {
  const Step& step = recipe.steps.front();
  if (step.role == Role::kAssemble) return steps.run_cached(step);
  std::string id;
  if (std::ranges::contains(step.words, "--gen_module_id_file")) {
    const std::string content = read_file(step.inputs.front());
    const Preprocessed text(content, steps.setting);
    ModuleId module(steps, {.anywhere = !text.find_anonymous_namespaces().empty()});
    if (module.may_be_linker_visible() && !module.is_link_id()) module.start_with_link_id();
    if (const auto& messages = module.get_split_messages()) return *messages;
    id = module.get_text();
  } else {
    id = read_file(step.value_of("--module_id_file_name"));
  }
  recipe.set_module_id(id);
  return step.role == Role::kDevice ? run_device_step(steps, recipe, id) : steps.run_cached(step);
}

Event run_through_cache(const Strings& command, const fs::path& folder) {
  platform::catch_interrupts();
  const Strings asked = split(read_file(folder / kShadowRequestFile), '\n');
  Setting setting({.argv = {asked.at(0)}, .source = asked.at(1), .output = asked.at(2)});
  Recipe recipe{.folder = folder,
                .env = platform::environment(),
                .steps = {checked_step(command, folder)},
                .preprocessor = {.source = asked.at(1)}};
  // Steps may run side by side, so each has a history of its own.
  setting.source_name += " " + title_of(recipe.steps.front());

  const store::Store store;
  Scheduler scheduler(Capacity::of_this_machine(), std::nullopt);
  Steps steps(recipe, setting, store, scheduler);
  const Messages messages = run_step(steps, recipe);
  steps.history.save();
  store.upload_in_background();
  console::print(messages.out);
  console::log(messages.err);
  return {.verdict = steps.ran_back_end ? Verdict::kMiss : Verdict::kDeviceReused,
          .remote = steps.used_remote,
          .saved_ms = steps.spared_ms,
          .reason = "its device code is new",
          .steps = steps.spans()};
}

}  // namespace

int run_shadowed_step(Strings command) {
  command.front() = real_tool(platform::program_name(command.front()));
  const fs::path folder = platform::variable(kShadowFolderVariable);
  Event event;
  try {
    event = run_through_cache(command, folder);
  } catch (const std::exception& error) {
    event.reason = error.what();
  }
  append_event(folder / kShadowEventsFile, event);
  if (event.verdict == Verdict::kUncached) platform::replace_process({.argv = command});
  return 0;
}

}  // namespace cukiln::compile
