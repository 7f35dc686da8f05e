// Commands as data, so that only one file compiles the parsing library.
#pragma once
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/text.h"

namespace cukiln::cli {

struct Parameter {
  enum class Kind {
    kFlag,      ///< --json
    kOptional,  ///< --junit FILE, or a positional that may be left out
    kRequired,
    kMany,  ///< Any number of positionals, or an option that may be repeated
  };
  std::string name;  ///< "--json", "-o,--output", or a positional such as "JOB".
  Kind kind;
  std::string help;
};

/// What was typed, by Parameter::name.
struct Arguments {
  std::map<std::string, Strings> values;

  [[nodiscard]] bool has(const std::string& name) const { return !values.at(name).empty(); }
  /// Empty if it was not given.
  [[nodiscard]] std::string get(const std::string& name) const {
    return has(name) ? values.at(name).back() : "";
  }
  [[nodiscard]] const Strings& all(const std::string& name) const { return values.at(name); }
};

struct Command {
  std::string name;     ///< "plan", or "cache stats" for one of a group.
  std::string summary;  ///< Empty for one that only cukiln itself calls; the help leaves it out.
  std::string example;
  std::vector<Parameter> parameters;
  /// Runs in the folder given by -C, and returns the exit status. Empty for a group.
  std::function<int(const Arguments&)> run;
};

using Commands = std::vector<Command>;

Commands pipeline_commands();
Commands plan_commands();
Commands test_commands();
Commands toolkit_commands();
Commands cache_commands();
Commands engine_commands();
Commands setup_commands();
/// In the order of the help; a group comes before its members.
Commands all_commands();

/// Every command takes it.
inline const Parameter kFolderOption = {"-C", Parameter::Kind::kOptional, "Work in this folder"};

/// Does what -C asks.
void enter(const std::string& folder);
/// Parses a command line and runs its command.
int run_command_line(int argc, char** argv);

}  // namespace cukiln::cli
