#include <CLI/CLI.hpp>
#include <list>

#include "base/error.h"
#include "base/files.h"
#include "cli/command.h"
#include "config/table.h"
#include "platform/console.h"
#include "platform/interrupt.h"
#include "platform/process_tree.h"

namespace cukiln::cli {
namespace {

struct Entry {
  Command command;
  CLI::App* parser;
  Arguments arguments;
};

void add_parameter(CLI::App& parser, const Parameter& parameter, Strings& values) {
  using enum Parameter::Kind;
  if (parameter.kind == kFlag) {
    parser.add_flag_callback(parameter.name, [&values] { values = {"true"}; }, parameter.help);
    return;
  }
  // A raw callback, because the library would read "[a,b]" or "{}" as a list.
  const auto keep = [&values](const CLI::results_t& typed) {
    values = typed;
    return true;
  };
  CLI::Option* option = parser.add_option(parameter.name, CLI::callback_t(keep), parameter.help);
  option->required(parameter.kind == kRequired);
  if (parameter.name.starts_with('-')) option->type_name("VALUE");
  if (parameter.kind != kMany) return;
  option->take_all();
  if (!parameter.name.starts_with('-')) option->expected(0, -1);
}

/// For a command line that stops at the top or at a group, or goes on with an unknown word.
int ask_for_command(const CLI::App& app) {
  const CLI::App* group = &app;
  while (!group->get_subcommands().empty()) group = group->get_subcommands().front();
  const Strings rest = app.remaining(true);
  if (rest.empty()) {
    console::log(app.help());
    return static_cast<int>(Exit::kUsage);
  }
  Strings names;
  for (const CLI::App* member : group->get_subcommands({})) {
    if (!member->get_description().empty()) names.push_back(member->get_name());
  }
  config::reject("", fmt("`{}` is not a command", rest[0]),
                 config::suggest(rest[0], names) + " (`--help` says what each does)");
}

}  // namespace

Commands all_commands() {
  Commands all;
  for (const auto group : {setup_commands, pipeline_commands, plan_commands, test_commands,
                           toolkit_commands, cache_commands, engine_commands}) {
    all.append_range(group());
  }
  return all;
}

void enter(const std::string& folder) {
  std::error_code error;
  fs::current_path(folder, error);
  if (error) {
    throw Error(
        {.message = fmt("cannot enter {}: {}", folder, error.message()), .exit = Exit::kUsage});
  }
}

int run_command_line(int argc, char** argv) {
  CLI::App app("Continuous integration for CUDA projects.", "cukiln");
  app.set_version_flag("--version", "cukiln " CUKILN_VERSION);
  // The library would fill a footer like a paragraph, which breaks a long example.
  app.get_formatter()->enable_footer_formatting(false);
  app.footer(
      "Example:\n  cukiln init\n  cukiln run --here\n\n"
      "As a compiler cache:\n  cukiln nvcc -c kernel.cu -o kernel.o");
  app.require_subcommand(1);
  std::string folder;
  app.add_option(kFolderOption.name, folder, kFolderOption.help)->type_name("DIR");

  std::list<Entry> entries;
  for (Command& command : all_commands()) {
    const Strings words = split(command.name, ' ');
    CLI::App* parent = words.size() > 1 ? app.get_subcommand(words.front()) : &app;
    CLI::App* parser = parent->add_subcommand(words.back(), command.summary);
    if (command.summary.empty()) {
      parser->group("");
    } else {
      parser->footer("Example:\n  " + command.example);
    }
    parser->add_option(kFolderOption.name, folder, kFolderOption.help)->type_name("DIR");
    if (!command.run) parser->require_subcommand(1);
    Entry& entry = entries.emplace_back(std::move(command), parser);
    for (const Parameter& parameter : entry.command.parameters) {
      add_parameter(*parser, parameter, entry.arguments.values[parameter.name]);
    }
  }

  // Words after "--" go, untouched, to the command's last positional.
  char** const dashes = std::find(argv, argv + argc, std::string_view("--"));
  const auto is_chosen = [](const Entry& entry) {
    return entry.command.run && entry.parser->parsed();
  };
  try {
    app.parse(static_cast<int>(dashes - argv), argv);
  } catch (const CLI::ParseError& error) {
    if (error.get_name() == "RequiredError" && std::ranges::none_of(entries, is_chosen)) {
      return ask_for_command(app);
    }
    return app.exit(error) == 0 ? 0 : static_cast<int>(Exit::kUsage);
  }
  Entry& chosen = *std::ranges::find_if(entries, is_chosen);
  if (dashes != argv + argc) {
    const auto rest =
        std::ranges::find_if(chosen.command.parameters, [](const Parameter& parameter) {
          return parameter.kind == Parameter::Kind::kMany && !parameter.name.starts_with('-');
        });
    if (rest == chosen.command.parameters.end()) {
      throw Error({.message = fmt("`{}` takes nothing after `--`", chosen.command.name),
                   .exit = Exit::kUsage});
    }
    Strings& values = chosen.arguments.values[rest->name];
    values.insert(values.end(), dashes + 1, argv + argc);
  }

  if (!folder.empty()) enter(folder);
  platform::catch_interrupts();
  platform::adopt_orphans();
  const int status = chosen.command.run(chosen.arguments);
  if (status == 0 && console::lost_output()) throw Error("cannot write the output");
  return status;
}

}  // namespace cukiln::cli
