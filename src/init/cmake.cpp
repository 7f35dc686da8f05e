// A CMake project, as far as its text tells.
#include <algorithm>
#include <cctype>

#include "init/sketch.h"
#include "platform/process.h"

namespace cukiln::init {
namespace {

struct Call {
  std::string command;  ///< In lower case.
  Strings arguments;    ///< Never empty.
  Strings conditions;   ///< The words of each `if` around it, joined by spaces.
  bool in_function = false;
};

std::vector<Call> calls_in(const std::string& text) {
  std::vector<Call> calls;
  Strings conditions;
  int functions = 0;
  for (std::size_t at = 0, open = 0; (open = text.find('(', at)) != std::string::npos;) {
    const Strings before = words_of(std::string_view(text).substr(at, open - at));
    at = open + 1;
    bool quoted = false;
    for (int depth = 1; depth > 0 && at < text.size(); ++at) {
      quoted ^= text[at] == '"';
      if (!quoted) depth += text[at] == '(' ? 1 : text[at] == ')' ? -1 : 0;
      if (text[at] == '\\' && at + 1 < text.size()) ++at;
    }
    const std::string command = before.empty() ? "" : lowercase(before.back());
    Strings arguments = words_of(text.substr(open, at - open), " \t\r\n\"()");
    if (arguments.empty()) arguments = {""};
    if (command == "endif" && !conditions.empty()) conditions.pop_back();
    if (command.starts_with("else") && !conditions.empty()) conditions.back() = command;
    if (command == "function" || command == "macro") ++functions;
    if (command == "endfunction" || command == "endmacro") --functions;
    calls.push_back({command, arguments, conditions, functions > 0});
    if (command == "if") conditions.push_back(join(arguments, " "));
  }
  return calls;
}

bool adds_test(const Call& call) {
  return call.command == "add_test" || call.command == "gtest_add_tests" ||
         call.command.ends_with("_discover_tests");
}

/// The switches for CUDA and for tests that are off unless they are asked for.
Strings switches_to_turn_on(const std::vector<Call>& calls) {
  const Pattern wanted(
      R"((?i)\A((\w+_)?(BUILD|ENABLE|USE|WITH)_|[a-z0-9]+_)(CUDA|(UNIT_?)?TEST(S|ING)?)\z)");
  const Pattern negative(R"((?i)(\A|_)(NO|SKIP|DISABLE|WITHOUT|HAS|HAVE|FOUND|CMAKE)_)");
  // A switch of any name counts if every test is behind it.
  std::optional<Strings> guards;
  for (const Call& call : calls) {
    if (!adds_test(call)) continue;
    if (!guards) guards = call.conditions;
    std::erase_if(*guards, [&](const std::string& guard) {
      return !std::ranges::contains(call.conditions, guard);
    });
  }
  std::set<std::string> asked;
  std::set<std::string> settled;
  for (const Call& call : calls) {
    const std::string& name = call.arguments[0];
    if (call.command == "include" && name == "CTest") settled.insert("BUILD_TESTING");
    const bool guards_tests =
        call.command == "option" && guards && std::ranges::contains(*guards, name);
    if (!guards_tests && (!wanted.found_in(name) || negative.found_in(name))) continue;
    const bool is_on = fits(call.arguments.back(), R"((?i)\A(ON|TRUE|YES|1)\z)");
    // A default such as ${PROJECT_IS_TOP_LEVEL} is meant for this very build.
    if (call.command == "option")
      (is_on || call.arguments.back().starts_with("${") ? settled : asked).insert(name);
    if (call.command == "if") asked.insert(name);
    if (call.command == "set" && is_on) settled.insert(name);
  }
  std::erase_if(asked, [&](const std::string& name) { return settled.contains(name); });
  return {asked.begin(), asked.end()};
}

/// Adds what the project needs of CMake itself.
void fit_cmake(const std::vector<Call>& calls, Strings& args, Keys& keys) {
  const auto call = std::ranges::find(calls, "cmake_minimum_required", &Call::command);
  if (call == calls.end() || call->arguments.size() < 2) return;
  const std::string& range = call->arguments[1];
  const auto least = cuda::Version::parse(range.substr(0, range.find("...")));
  if (!least) return;
  // CMake 4 refuses such a project otherwise.
  if (*least < cuda::Version{{3, 5}} && !range.contains("...")) {
    args.emplace_back("-DCMAKE_POLICY_VERSION_MINIMUM=3.5");
  }
  if (!platform::find_program("cmake")) return;
  const Strings said = words_of(platform::run({.argv = {"cmake", "--version"}}).out, " -\r\n");
  const auto present = said.size() > 2 ? cuda::Version::parse(said[2]) : std::nullopt;
  if (!present || *present >= std::max(*least, cuda::Version{{3, 20}})) return;
  keys.emplace_back("tools",
                    toml_list({"cmake@4"}) + fmt("  # the one here is {}", present->text()));
}

}  // namespace

Sketch sketch_cmake(const Project& project) {
  Sketch sketch{.build = {{"kind", toml_text("cmake")}}};
  std::vector<Call> calls;
  for (const std::string& file : project.files(R"((^|/)CMakeLists\.txt$|\.cmake$)")) {
    if (fits(file, R"((^|/)Find\w+\.cmake$)")) continue;
    const std::string text = without_comments(project.read(file));
    const std::string folder = fs::path(file).parent_path().filename().string();
    // A folder is guarded as the call that adds it is.
    const auto added = std::ranges::find_if(calls, [&](const Call& call) {
      return call.command == "add_subdirectory" && fs::path(call.arguments[0]).filename() == folder;
    });
    const Strings outer = file == "CMakeLists.txt" ? Strings{}
                          : added == calls.end()   ? Strings{"unknown"}
                                                   : added->conditions;
    for (Call& call : calls_in(text)) {
      call.conditions.append_range(outer);
      calls.push_back(std::move(call));
    }
    sketch.rules += text;
  }
  const Strings switches = switches_to_turn_on(calls);
  Strings programs;
  Strings test_programs;
  for (const Call& call : calls) {
    const auto holds = [&](const std::string& name) {
      return std::ranges::contains(switches, name);
    };
    if (call.in_function || !std::ranges::all_of(call.conditions, holds)) continue;
    const std::string& name = call.arguments[0];
    if (call.command != "option") sketch.sure_rules += join(call.arguments, " ") + "\n";
    if (!call.command.ends_with("add_executable") || !fits(name, R"(\A[\w-]+\z)") ||
        fits(join(call.arguments, " "), R"(\b(ALIAS|IMPORTED|EXCLUDE_FROM_ALL)\b)")) {
      continue;
    }
    (is_test_name(name) ? test_programs : programs).push_back(platform::exe(name));
  }

  Strings args;
  args.reserve(switches.size());
  for (const std::string& name : switches) args.push_back("-D" + name + "=ON");
  fit_cmake(calls, args, sketch.build);
  if (!args.empty()) sketch.build.emplace_back("args", toml_list(args));
  if (std::ranges::any_of(calls, adds_test)) {
    sketch.tests["unit"];
    return sketch;
  }
  for (const std::string& program : test_programs) {
    sketch.tests[name_from(program)] = {{"run", toml_text("{" + name_from(program) + "}")}};
  }
  // A target's file may have another name than the target.
  if (fits(sketch.rules, "OUTPUT_NAME|_POSTFIX")) programs.clear();
  const Strings& outputs = test_programs.empty() && programs.size() <= 4 ? programs : test_programs;
  sketch.outputs = outputs;
  return sketch;
}

}  // namespace cukiln::init
