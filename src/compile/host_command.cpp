#include "compile/host_command.h"

#include <array>

#include "base/files.h"
#include "compile/request.h"
#include "compile/words.h"

namespace cukiln::compile {
namespace {

constexpr std::string_view kModuleDependencyFlag = "-fdeps-format=p1689r5";

bool takes_value(std::string_view word) {
  return is_one_of(
      word, {"-o", "-MF", "-MT", "-MQ", "-include", "-D", "-U", "-I", "-isystem", "-iquote",
             "-idirafter", "-isysroot", "--sysroot", "-x", "--param", "-target", "-L", "-l"});
}

bool is_safe_feature(std::string_view word) {
  if (contains_any(word, {"-prefix-map=", "-random-seed="})) return true;
  // Any other value that looks like a file's name probably is one.
  const std::size_t equals = word.find('=');
  if (equals != kNowhere && word.find_first_of("/.", equals) != kNowhere) return false;
  return !contains_any(word.substr(0, equals), {"profil",
                                                "plugin",
                                                "dump",
                                                "coverage",
                                                "stack-usage",
                                                "callgraph",
                                                "branch-prob",
                                                "module",
                                                "opt-info",
                                                "record",
                                                "report",
                                                "-trace",
                                                "list",
                                                "pch",
                                                "preprocessed",
                                                "directives-only",
                                                "syntax-only",
                                                "deps-",
                                                "charset",
                                                "compare-debug",
                                                "diagnostics-format",
                                                "-output",
                                                "-stat",
                                                "integrated",
                                                "index",
                                                "embed",
                                                "analyzer",
                                                "xray",
                                                "working-directory",
                                                "line-directives",
                                                "debug-cpp"}) ||
         word.contains("threadsafe-statics");
}

bool is_safe(std::string_view word) {
  if (word.starts_with("-f")) return is_safe_feature(word);
  if (word.starts_with("-Wa,")) return is_one_of(word, {"-Wa,--noexecstack", "-Wa,-mbig-obj"});
  if (word.starts_with("-Wp,"))
    return starts_with_any(word, {"-Wp,-D", "-Wp,-U"}) &&
           !contains_any(word, {",-M", ",-i", ",-P", ",-C"});
  if (word.starts_with("-g"))
    return !contains_any(word, {"split-dwarf", "embed", "-gen-", "modules"});
  if (is_one_of(word, {"-I-", "-mllvm"}) || word.starts_with("-module")) return false;
  return starts_with_any(word, {"-D",         "-U",        "-I",        "-isystem", "-iquote",
                                "-idirafter", "-isysroot", "--sysroot", "-O",       "-W",
                                "-m",         "-std=",     "--std=",    "-stdlib=", "--param",
                                "--target=",  "-target",   "-pedantic", "-L",       "-l"}) ||
         is_one_of(word, {"-x", "-xc", "-xc++", "-w", "-pthread", "-pipe", "-ansi", "-nostdinc",
                          "-nostdinc++", "-pg", "-shared", "-rdynamic", "-pie", "-no-pie",
                          "-Qunused-arguments", "-no-canonical-prefixes"});
}

void add_flag(HostCommand& command, const std::string& word, const std::string& value) {
  command.flags.push_back(word);
  if (takes_value(word)) command.flags.push_back(value);
  if (!is_safe(word) || (word == "-x" && !is_one_of(value, {"c", "c++"}))) {
    command.refusal = fmt("the host compiler has the option {}", option_name(word));
  }
  if (word.starts_with("-D")) {
    std::string macro = word == "-D" ? value : word.substr(2);
    if (const std::size_t equals = macro.find('='); equals != kNowhere) macro[equals] = ' ';
    command.macros.push_back(std::move(macro));
  }
  for (const std::string_view option : {"-I", "-isystem", "-iquote", "-idirafter"}) {
    if (word.starts_with(option))
      command.include_directories.push_back(word == option ? value : word.substr(option.size()));
  }
  command.debug |= word.starts_with("-g") && word != "-g0";
  command.lto |= word.starts_with("-flto");
  command.records_positions |= command.debug || command.lto ||
                               starts_with_any(word, {"-fsanitize", "-fopenacc", "-fcontract",
                                                      "-funique-", "-fopenmp-targets"});
}

bool is_source(const std::string& word) {
  return is_one_of(fs::path(word).extension().native(),
                   {".c", ".cc", ".cpp", ".cxx", ".c++", ".C", ".cu", ".s", ".S"});
}

/// CMake gives gcc a mapper file for every C++20 source. It lists no module if the source uses
/// none.
bool maps_no_modules(const HostCommand& command) {
  // These characters make the name a socket, a program or a file with line prefixes.
  if (!command.enables_modules || command.module_mapper.find_first_of("=|<:?") != kNowhere ||
      trim(read_if_present(command.module_mapper).value_or("")) != "$root .")
    return false;
  // gcc looks for the header unit of /a/b.h at ./a/b.h.gcm. A manifest from a checkout outside /a
  // does not cover that name.
  return std::ranges::none_of(std::array{command.source, command.module_mapper},
                              [](const std::string& file) {
                                const std::string path = fs::absolute(file);
                                std::error_code ignored;
                                return fs::exists("." + path.substr(0, path.find('/', 1)), ignored);
                              });
}

}  // namespace

bool HostCommand::uses_module_options() const {
  return enables_modules || !module_mapper.empty() ||
         std::ranges::contains(dependency_flags, kModuleDependencyFlag);
}

Strings HostCommand::common_words() const {
  Strings words{program};
  words.append_range(flags);
  for (const std::string& header : forced_includes) words.insert(words.end(), {"-include", header});
  return words;
}

HostCommand parse_host_command(const Strings& words) {
  HostCommand command{.program = words.at(0)};
  for (std::size_t i = 1; i < words.size(); ++i) {
    const std::string& word = words[i];
    const std::string value = takes_value(word) && ++i < words.size() ? words[i] : "";
    if (takes_value(word) && value.empty()) command.refusal = fmt("{} has no value", word);
    if (word == "-c") {
      command.compiles = true;
    } else if (word == "-o") {
      command.output = value;
    } else if (word == "-MF") {
      command.depfile = value;
    } else if (word == "-include") {
      command.forced_includes.push_back(value);
    } else if (is_one_of(word, {"-fmodules", "-fmodules-ts"})) {
      command.enables_modules = true;
      command.flags.push_back(word);
    } else if (word.starts_with("-fmodule-mapper=")) {
      command.module_mapper = word.substr(word.find('=') + 1);
      command.flags.push_back(word);
    } else if (is_one_of(word, {"-MD", "-MMD", "-MP", kModuleDependencyFlag})) {
      command.dependency_flags.push_back(word);
    } else if (is_one_of(word, {"-MT", "-MQ"})) {
      command.dependency_flags.insert(command.dependency_flags.end(), {word, value});
    } else if (starts_with_any(word, {"-", "@"})) {
      // A language named after the source does not apply to it.
      if (word.starts_with("-x") && !command.source.empty())
        command.refusal = "-x follows the source";
      add_flag(command, word, value);
    } else {
      if (!command.source.empty()) command.refusal = "it does not have exactly one source file";
      if (!is_source(command.source)) command.source = word;
    }
  }
  return command;
}

Request parse_host_request(const Strings& argv) {
  const HostCommand command = parse_host_command(argv);
  const fs::path source = command.source;
  Request request{.argv = argv,
                  .nvcc = false,
                  .source = is_source(command.source) ? command.source : "",
                  .refusal = command.refusal,
                  .output = command.output.empty()
                                ? source.filename().replace_extension(".o").string()
                                : command.output,
                  .key_words = command.common_words()};
  if (!command.compiles) request.refusal = "it links too, or makes something that is not cached";
  if (is_one_of(source.extension().native(), {".s", ".S", ".cu"}))
    request.refusal = "its language is not cached";
  request.key_words.front() = command.source;
  request.key_words.append_range(command.dependency_flags);
  request.asks_machine = std::ranges::any_of(
      command.flags, [](const std::string& flag) { return flag.ends_with("=native"); });
  const auto has = [&](Choices flags) {
    return std::ranges::any_of(command.dependency_flags,
                               [&](const std::string& flag) { return is_one_of(flag, flags); });
  };
  if (command.uses_module_options() && !maps_no_modules(command))
    request.refusal = "it may use C++ modules";
  if (has({kModuleDependencyFlag})) {
    request.module_depfile = fs::path(request.output).replace_extension(".ddi");
    request.key_words.push_back(request.output);
  }
  if (has({"-MD", "-MMD"})) {
    request.depfile = command.depfile.empty()
                          ? fs::path(request.output).replace_extension(".d").string()
                          : command.depfile;
    if (!has({"-MT", "-MQ"})) {
      request.dependency_target = request.output;
      request.key_words.push_back(request.output);
    }
  } else if (!command.depfile.empty() || !command.dependency_flags.empty()) {
    request.refusal = "it has dependency options without -MD";
  }
  return request;
}

}  // namespace cukiln::compile
