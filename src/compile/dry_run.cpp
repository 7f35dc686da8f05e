// Reads `nvcc --dryrun`. Every temporary file that a step names must be accounted for.
#include <map>

#include "compile/step_words.h"
#include "compile/words.h"
#include "platform/process.h"

namespace cukiln::compile {
namespace {

constexpr std::string_view kDependencyStep = "-- Filter Dependencies -- > ";

class Reader {
 public:
  Reader(const Request& request, Recipe& recipe) : request_(request), recipe_(recipe) {}

  void read_line(std::string_view line) {
    if (!line.starts_with("#$ ")) {
      recipe_.messages.err.append(line).append("\n");
      return;
    }
    line.remove_prefix(3);
    if (const auto name = leading_identifier(line); line.substr(name.size()).starts_with('=')) {
      recipe_.env[std::string(name)] = line.substr(name.size() + 1);
      return;
    }
    if (line.starts_with(kDependencyStep)) {
      depfile_ = trim(line.substr(kDependencyStep.size()));
    } else if (!line.starts_with("rm " + recipe_.folder.string())) {
      add_step(line);
    }
  }

  void finish() {
    if (depfile_ != request_.depfile) throw Uncacheable("its dependency file was not recognised");
    if (!wrote_output_) throw Uncacheable("its output was not recognised");
    const std::size_t splits = recipe_.with_role(Role::kSplit).size();
    const std::size_t hosts = recipe_.with_role(Role::kHost).size();
    const bool ends_on_host = recipe_.steps.back().role == Role::kHost;
    if (hosts != (ends_on_host ? 1 : 0) || splits != (recipe_.has_device_code() ? hosts : 0) ||
        recipe_.with_role(Role::kFatbin).size() > 1) {
      throw Uncacheable("nvcc's steps are not the usual ones");
    }
  }

 private:
  void add_step(std::string_view line) {
    constexpr std::string_view kCiccFolder = "\"$CICC_PATH";
    const bool by_variable = line.starts_with(kCiccFolder);
    Strings words = split_shell_command(
        by_variable ? "\"" + std::string(line.substr(kCiccFolder.size())) : line);
    if (words.empty()) throw Uncacheable("nvcc's steps are not the usual ones");
    if (by_variable) words.front().insert(0, recipe_.env["CICC_PATH"]);

    Step step = read_step(std::move(words));
    if (wrote_output_) {
      if (!step.only_checks()) throw Uncacheable("nvcc would do more than compile one file");
      step.replace_word(request_.output, recipe_.output());
    }
    if (!step.outputs.empty() && step.outputs.front() == request_.output) redirect_output(step);
    if (!writes_within(step, recipe_.folder)) throw Uncacheable("its output was not recognised");
    if (step.role != Role::kPreprocess && step.role != Role::kHost) check_inputs(step);
    for (const std::string& file : step.outputs) made_.emplace(file, step.role);
    recipe_.steps.push_back(std::move(step));
  }

  void redirect_output(Step& step) {
    if (step.role == Role::kAssemble && writes_debug_cubin(step)) {
      throw Uncacheable("a cubin with debug or line information holds its own name");
    }
    const std::string file = recipe_.folder / (kTemporaryStem + "output");
    step.replace_word("--create=" + request_.output, "--create=" + file);
    step.replace_word(request_.output, file);
    wrote_output_ = true;
  }

  void check_inputs(Step& step) const {
    find_inputs(step, recipe_.folder,
                [&](const std::string& file) { return made_.contains(file); });
    const Role maker = step.role == Role::kAssemble ? Role::kDevice : Role::kPreprocess;
    if (step.role != Role::kFatbin &&
        (step.inputs.size() != 1 || made_.at(step.inputs[0]) != maker)) {
      throw Uncacheable("nvcc's steps are not the usual ones");
    }
  }

  const Request& request_;
  Recipe& recipe_;
  std::map<std::string, Role> made_;
  std::string depfile_;
  bool wrote_output_ = false;
};

}  // namespace

Recipe read_dry_run(std::string_view text, const Request& request, const fs::path& folder) {
  Recipe recipe{.folder = folder, .env = platform::environment()};
  Reader reader(request, recipe);
  const std::string fixed = with_fixed_names(std::string(text));
  for (const std::string_view line : lines(fixed)) reader.read_line(line);
  reader.finish();
  return recipe;
}

Messages dry_run_output(const Strings& argv, const fs::path& folder) {
  platform::Command command{
      .argv = without_threads(argv), .env = platform::environment(), .own_group = false};
  for (const char* name : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"}) {
    if (const auto flags = command.env->find(name); flags != command.env->end()) {
      flags->second = join(without_threads(split(flags->second, ' ')), " ");
    }
  }
  command.argv.insert(command.argv.begin() + 1, "--dryrun");
  work_in(*command.env, folder);
  platform::Outcome outcome = platform::run(command);
  if (!outcome.ok()) throw Uncacheable("nvcc refused the command");
  return {std::move(outcome.out), std::move(outcome.err)};
}

Recipe dry_run(const Request& request, const fs::path& folder) {
  const Messages output = dry_run_output(request.argv, folder);
  Recipe recipe = read_dry_run(output.err, request, folder);
  recipe.messages.out = output.out;
  return recipe;
}

}  // namespace cukiln::compile
