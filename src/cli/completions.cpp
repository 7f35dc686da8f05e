#include "cli/completions.h"

#include <algorithm>
#include <ranges>

#include "cuda/components.h"
#include "cuda/releases.h"
#include "init/init.h"
#include "plan/plan.h"

#ifdef __clang__
#pragma clang diagnostic ignored "-Wc23-extensions"  // #embed
#endif

namespace cukiln::cli {
namespace {

using enum Parameter::Kind;
using Candidates = std::map<std::string, std::string>;

constexpr char kBash[] = {
#embed "shells/cukiln.bash" suffix(, 0)
};
constexpr char kZsh[] = {
#embed "shells/cukiln.zsh" suffix(, 0)
};
constexpr char kFish[] = {
#embed "shells/cukiln.fish" suffix(, 0)
};
constexpr char kPowerShell[] = {
#embed "shells/cukiln.ps1" suffix(, 0)
};
constexpr std::pair<const char*, const char*> kScripts[] = {
    {"bash", kBash}, {"zsh", kZsh}, {"fish", kFish}, {"powershell", kPowerShell}};

Strings shells() { return kScripts | std::views::keys | std::ranges::to<Strings>(); }

/// A command line, as far as it has been typed.
struct Typed {
  const Command* command = nullptr;
  const Parameter* option = nullptr;  ///< One that waits for its value.
  std::size_t positionals = 0;
  std::string folder = ".";
  bool foreign = false;  ///< The rest is for another program.
};

const Parameter* find_option(const Command* command, const std::string& spelling) {
  if (spelling == kFolderOption.name) return &kFolderOption;
  if (command == nullptr) return nullptr;
  const auto found = std::ranges::find_if(command->parameters, [&](const Parameter& parameter) {
    return parameter.kind != kFlag && std::ranges::contains(split(parameter.name, ','), spelling);
  });
  return found == command->parameters.end() ? nullptr : &*found;
}

Typed read_words(const Commands& commands, const Strings& words) {
  Typed typed;
  for (const std::string& word : words) {
    if (word == "=") continue;
    if (typed.option != nullptr) {
      if (std::exchange(typed.option, nullptr) == &kFolderOption) typed.folder = word;
    } else if (word.starts_with('-')) {
      typed.foreign |= word == "--";
      typed.option = find_option(typed.command, word);
    } else if (typed.command != nullptr && typed.command->run) {
      ++typed.positionals;
    } else {
      const std::string name = typed.command == nullptr ? word : typed.command->name + " " + word;
      const auto found = std::ranges::find(commands, name, &Command::name);
      if (found == commands.end()) return {.foreign = true};
      typed.command = &*found;
    }
  }
  return typed;
}

/// Parameters of one name take the same values in every command.
Strings values_of(const std::string& parameter, const Typed& typed, const std::string& word) {
  if (parameter == "SHELL") return shells();
  if (parameter == "--kind") return init::kinds();
  if (parameter == "--source") return config::toolkit_sources();
  if (parameter == "--platform") return cuda::platforms();
  if (parameter.starts_with("--component")) return cuda::component_names();
  if (parameter == "--cuda" || parameter == "VERSION") return config::offer_of_axis("cuda").values;
  if (parameter != "--set" && parameter != "JOB" && parameter != "BUILD") return {};
  const config::Config config = config::load(typed.folder);
  if (parameter == "--set") return config.sets | std::views::keys | std::ranges::to<Strings>();
  Strings names;
  for (const plan::Job& job : plan::make_plan(config).jobs) {
    if (parameter == "BUILD" && job.kind != plan::Kind::kBuild) continue;
    names.push_back(job.name);
    if (!word.empty()) names.push_back(job.id);
  }
  return names;
}

Candidates options_of(const Command* command) {
  Candidates found = {{"--help", "Print help"}, {kFolderOption.name, kFolderOption.help}};
  if (command == nullptr) {
    found["--version"] = "Print the version";
    return found;
  }
  for (const Parameter& parameter : command->parameters) {
    for (const std::string& name : split(parameter.name, ',')) found[name] = parameter.help;
  }
  return found;
}

Candidates commands_in(const Commands& commands, const Command* group) {
  const std::string prefix = group == nullptr ? "" : group->name + " ";
  Candidates found;
  for (const Command& command : commands) {
    if (command.summary.empty() || !command.name.starts_with(prefix)) continue;
    const std::string rest = command.name.substr(prefix.size());
    if (!rest.contains(' ')) found[rest] = command.summary;
  }
  return found;
}

Candidates all_candidates(const Commands& commands, Typed typed, const std::string& word) {
  std::string prefix;
  if (typed.option == nullptr && word.starts_with('-')) {
    const std::size_t equals = word.find('=');
    if (equals == std::string::npos) return options_of(typed.command);
    prefix = word.substr(0, equals + 1);
    typed.option = find_option(typed.command, word.substr(0, equals));
  } else if (typed.option == nullptr) {
    if (typed.command == nullptr || !typed.command->run)
      return commands_in(commands, typed.command);
    for (const Parameter& parameter : typed.command->parameters) {
      if (parameter.name.starts_with('-') || typed.option != nullptr) continue;
      if (parameter.kind == kMany || typed.positionals-- == 0) typed.option = &parameter;
    }
  }
  Candidates found;
  if (typed.option == nullptr) return found;
  for (const std::string& value : values_of(typed.option->name, typed, word)) found[prefix + value];
  return found;
}

}  // namespace

std::string completion_script(const std::string& shell) {
  const std::string name = lowercase(shell) == "pwsh" ? "powershell" : lowercase(shell);
  for (const auto& [known, script] : kScripts) {
    if (name == known) return script;
  }
  config::reject("", fmt("there are no completions for `{}`", shell),
                 config::suggest(shell, shells()));
}

std::string candidates(const Commands& commands, const Strings& before, const std::string& word) {
  const Typed typed = read_words(commands, before);
  if (typed.foreign) return "";
  std::string text;
  for (const auto& [candidate, help] : all_candidates(commands, typed, word)) {
    if (candidate.starts_with(word)) text += candidate + (help.empty() ? "" : "\t" + help) + "\n";
  }
  return text;
}

}  // namespace cukiln::cli
