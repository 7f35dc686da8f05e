#include "compile/verify.h"

#include <algorithm>
#include <random>

#include "compile/cached_compile.h"

namespace cukiln::compile {
namespace {

void reenact(const Invocation& invocation) {
  fs::current_path(invocation.folder);
  platform::Environment env = platform::environment();
  std::erase_if(env, [](const auto& variable) { return steers_compiler(variable.first); });
  for (const std::string& variable : invocation.variables) {
    env[variable.substr(0, variable.find('='))] = variable.substr(variable.find('=') + 1);
  }
  env["PATH"] = invocation.search_path;
  env["PWD"] = invocation.folder;
  env["CUKILN_PROJECT"] = invocation.project;
  platform::set_environment(env);
}

std::string compare(const Found& stored, Recipe& recipe) {
  recipe.set_module_id(stored.result.module_id);
  Messages messages = recipe.messages;
  for (const Step& step : recipe.steps) {
    if (step.ours) continue;
    const platform::Outcome outcome = platform::run(command_for(step, recipe));
    if (!outcome.ok()) return "it does not compile";
    messages += {outcome.out, outcome.err};
  }
  // The names of LTO sections are random.
  if (!(recipe.host && recipe.host->lto) &&
      read_file(recipe.output()) != stored.output.text("output"))
    return "the output differs";
  // Times and temporary names differ from run to run, so lines are only counted.
  if (lines(messages.err).size() != lines(stored.result.messages.err).size())
    return "the diagnostics differ";
  return "";
}

}  // namespace

void verify_hits(const store::Store& store, std::size_t sample,
                 const std::function<void(const Verification&)>& report) {
  std::map<Digest, Event> latest;
  for (Event& event : recent_events()) latest[event.invocation] = std::move(event);
  std::vector<Event> events;
  events.reserve(latest.size());
  for (auto& [key, event] : latest) events.push_back(std::move(event));
  std::ranges::shuffle(events, std::mt19937(std::random_device()()));
  // A result that was never reused is the least likely to be wrong.
  std::ranges::stable_partition(events,
                                [](const Event& event) { return event.verdict != Verdict::kMiss; });

  for (const Event& event : events) {
    if (sample == 0) return;
    const auto invocation = Invocation::load(store, event.invocation);
    if (!invocation || !fs::is_directory(invocation->folder) || !fs::exists(invocation->argv.at(0)))
      continue;
    reenact(*invocation);
    const Request request = parse_request(invocation->argv);
    if (!request.refusal.empty() || !fs::exists(request.source)) continue;
    CachedCompile compile(request, store);
    const auto stored = compile.find();
    if (!stored) continue;
    const Verification verification{.source = event.source,
                                    .fault = compare(*stored, compile.recipe())};
    if (!verification.fault.empty()) store.local().remove(stored->result.output);
    report(verification);
    --sample;
  }
}

}  // namespace cukiln::compile
