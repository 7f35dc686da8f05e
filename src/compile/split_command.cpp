#include "compile/split_command.h"

#include "compile/words.h"

namespace cukiln::compile {
namespace {

struct Plan {
  Strings steps;
  Messages driver_messages;
};

/// Removes the process id and the serial number from each "tmpxft_PID_00000000-SERIAL_".
std::string remove_temporary_numbers(std::string_view step) {
  std::string text(step);
  for (std::size_t at = 0; (at = text.find(kTemporaryStart, at)) != kNowhere;) {
    at += kTemporaryStart.size();
    const std::size_t serial = text.find('-', at);
    if (serial != kNowhere) text.erase(at, text.find('_', serial) - at);
  }
  return text;
}

/// nvcc passes cicc's options to the fatbinary of a device link only if it compiled in the same
/// command. fatbinary does not record them with a cubin.
std::string remove_unused_cicc_options(std::string step) {
  constexpr std::string_view kOption = "--cicc-cmdline=\"";
  const std::size_t start = step.find(kOption);
  if (start == kNowhere || !step.starts_with("fatbinary ") || !step.contains(" -link ") ||
      replace_all(step, "--image3=kind=elf,", "").contains("--image"))
    return step;
  const std::size_t end = step.find("\" ", start + kOption.size());
  return end == kNowhere ? step : step.erase(start, end + 2 - start);
}

Plan read_plan(const Strings& argv, const fs::path& temporary_directory) {
  const Messages output = dry_run_output(argv, temporary_directory);
  Plan plan{.driver_messages = {.out = output.out}};
  for (std::string_view line : lines(output.err)) {
    if (!line.starts_with("#$ ")) {
      plan.driver_messages.err.append(line).append("\n");
      continue;
    }
    line.remove_prefix(3);
    if (!line.substr(leading_identifier(line).size()).starts_with('='))
      plan.steps.push_back(remove_unused_cicc_options(remove_temporary_numbers(line)));
  }
  return plan;
}

bool is_linker_input(const std::string& word) {
  return !word.starts_with('-') &&
         is_one_of(fs::path(word).extension().native(), {".o", ".a", ".so"});
}

}  // namespace

SplitCommand split_command(const Request& request, const fs::path& temporary_directory) {
  const std::vector<Strings> arguments = group_nvcc_arguments(request.argv);
  const auto is_source = [&](const Strings& argument) {
    return std::ranges::contains(request.splittable_sources, argument.front());
  };
  const auto has_name = [](const Strings& argument, Choices names) {
    return is_one_of(argument.front().substr(0, argument.front().find('=')), names);
  };

  SplitCommand command;
  Strings link_argv{request.argv.front()};
  for (const Strings& argument : arguments) {
    if (!is_source(argument)) {
      // -x would make nvcc compile the objects.
      if (!has_name(argument, {"-x", "--x"})) link_argv.append_range(argument);
      continue;
    }
    Strings argv{request.argv.front()};
    for (const Strings& other : arguments) {
      if (!is_source(other) && !is_linker_input(other.front()) &&
          !(request.links && has_name(other, {"-o", "--output-file"})))
        argv.append_range(other);
    }
    argv.push_back(argument.front());
    if (request.links) {
      link_argv.push_back(temporary_directory / fmt("{}00000000-{}_{}.o", kTemporaryStem,
                                                    command.compiles.size() + 1000,
                                                    fs::path(argument.front()).stem().string()));
      argv.insert(argv.end(), {"-c", "-o", link_argv.back()});
    }
    command.compiles.push_back({.argv = std::move(argv)});
  }
  if (request.links) command.link = {.argv = std::move(link_argv)};

  Strings steps;
  const auto add_steps = [&](SplitCommand::Part& part) {
    Plan plan = read_plan(part.argv, temporary_directory);
    steps.append_range(plan.steps);
    part.driver_messages = std::move(plan.driver_messages);
  };
  std::ranges::for_each(command.compiles, add_steps);
  if (command.link) add_steps(*command.link);
  Plan whole = read_plan(request.argv, temporary_directory);
  if (command.compiles.empty() || whole.steps != steps)
    throw Uncacheable("nvcc would run other steps if each source were compiled separately");
  command.driver_messages = std::move(whole.driver_messages);
  return command;
}

Messages remove_driver_messages(Messages messages, const SplitCommand::Part& part) {
  if (!messages.out.starts_with(part.driver_messages.out) ||
      !messages.err.starts_with(part.driver_messages.err))
    throw Uncacheable("nvcc's messages differ from those of its dry run");
  messages.out.erase(0, part.driver_messages.out.size());
  messages.err.erase(0, part.driver_messages.err.size());
  return messages;
}

}  // namespace cukiln::compile
