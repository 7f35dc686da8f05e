#include "build/cmake_reads.h"

#include <algorithm>
#include <fstream>
#include <map>

#include "base/glob.h"
#include "base/hash.h"
#include "base/json.h"
#include "platform/build_host.h"
#include "project/input_state.h"
#include "project/variables.h"

namespace cukiln::build {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Reads, files, globs, probes, names, unseen, stamp,
                                                variables, rule_files, artifacts, runs_git,
                                                configure_may_read_sources, build_may_read_sources)

namespace {

using Words = std::initializer_list<std::string_view>;

bool is_among(std::string_view word, Words words) { return std::ranges::contains(words, word); }

fs::path trace_file(const fs::path& tree) { return tree / "CMakeFiles" / "cukiln-trace"; }
fs::path reads_file(const fs::path& tree) { return tree / "CMakeFiles" / "cukiln-reads"; }

/// The raw text of one of the plain fields that follow the arguments on a line of the trace.
std::string_view field(std::string_view line, std::string_view key) {
  const std::size_t at = line.rfind(key);
  if (at == std::string_view::npos) return "";
  line.remove_prefix(at + key.size());
  return line.substr(0, key.ends_with('"') ? line.find("\",\"") : line.find_first_of(",}"));
}

/// Whether a command line reads no file but those that it names.
bool is_transparent(std::span<const std::string> argv) {
  if (argv.size() < 2) return false;
  const std::string program = fs::path(argv[0]).stem();
  if (program == "cmake" && argv[1] == "-E") {
    return argv.size() > 2 && !is_among(argv[2], {"env", "chdir", "time", "tar"});
  }
  if (program == "git")
    return is_among(argv[1], {"rev-parse", "rev-list", "describe", "log", "diff-index"});
  return argv[0].starts_with("/usr/") && argv.size() == 2 &&
         is_among(argv[1], {"--version", "-dumpversion", "-dumpmachine"});
}

class TraceReader {
 public:
  TraceReader(const fs::path& tree, const fs::path& source_root, fs::path working_directory,
              const Strings& targets, Reads& reads)
      : tree_(tree.native() + "/"),
        source_root_(source_root),
        working_directory_(std::move(working_directory)),
        modules_(cache_entry(read_file(tree / "CMakeCache.txt"), "CMAKE_ROOT") + "/"),
        built_(targets.begin(), targets.end()),
        reads_(reads) {}

  void take(std::string_view line) {
    const std::string_view raw_file = field(line, R"(,"file":")");
    if (raw_file.empty()) return;
    if (raw_file != raw_file_) {
      raw_file_ = raw_file;
      file_ = parse_json("\"" + raw_file_ + "\"", "CMake's trace");
      add_file(file_);
    }
    // Each folder counts frames anew, and its outermost commands are in its CMakeLists.txt.
    const int frame = parse_number<int>(field(line, R"(,"frame":)")).value_or(0);
    depth_ = parse_number<int>(field(line, R"(,"global_frame":)")).value_or(frame) - frame;
    if (frame == 1 && file_.ends_with("/CMakeLists.txt")) {
      folders_[depth_] = fs::path(file_).parent_path();
    }
    command_ = lowercase(field(line, R"(,"cmd":")"));
    const bool asks = is_among(command_, {"if", "elseif", "while"}) &&
                      (line.contains("\"EXISTS\"") || line.contains("\"IS_"));
    if (!asks && !command_.starts_with("find_") && !line.contains("CMAKE_CONFIGURE_DEPENDS") &&
        !line.contains("\"TEST_INCLUDE_FILE") &&
        !is_among(command_, {"file", "include", "configure_file", "aux_source_directory",
                             "execute_process", "exec_program", "try_compile", "try_run",
                             "add_custom_command", "add_custom_target", "add_dependencies",
                             "externalproject_add", "fetchcontent_declare"})) {
      return;
    }
    const Json call = Json::parse(line, nullptr, false);
    if (!call.is_object()) return note_unseen();
    Strings words;
    for (const Json& argument : call.at("args")) {
      words.append_range(split(argument.get_ref<const std::string&>(), ';'));
    }
    line_ = call.value("line", 0);
    if (!words.empty()) asks ? take_condition(words) : take_call(words);
  }

  void finish() {
    for (const auto& [target, what] : optional_targets_) {
      if (built_.contains(target) && reads_.unseen.empty()) reads_.unseen = what;
    }
  }

 private:
  void take_condition(const Strings& words) {
    for (const auto& [word, next] : words | std::views::pairwise) {
      if (word == "EXISTS" || word.starts_with("IS_")) add(reads_.probes, next);
    }
  }

  void take_call(const Strings& words) {
    const std::span rest = std::span(words).subspan(1);
    if (command_ == "file") return take_file_call(words[0], rest);
    if (command_ == "configure_file") return add_file(words[0]);
    if (command_ == "aux_source_directory") return add(reads_.globs, words[0] + "/*");
    if (command_ == "add_dependencies") return built_.insert_range(rest);
    if (command_ == "include") {
      reads_.names.insert(words[0] + ".cmake");
      // Most are the names of CMake's own modules.
      if (std::error_code odd; words[0].contains('.') || fs::exists(absolute(words[0]), odd)) {
        add_file(words[0]);
      }
      return;
    }
    const bool standard = file_.starts_with(modules_);
    if (command_.starts_with("find_")) {
      for (const std::string& word : standard ? Strings() : words) add_names(word);
      return;
    }
    // Test discovery runs the program that was built, and a rule with an OUTPUT can run anything.
    const bool makes_file = command_ == "add_custom_command" && words[0] != "TARGET";
    if (!makes_file && (standard || file_.ends_with("/Catch.cmake"))) return;
    if (command_ == "add_custom_target" && !std::ranges::contains(words, "ALL")) {
      if (!runs_transparently(words)) optional_targets_[words[0]] = here();
      return;
    }
    bool names_file = false;
    const bool copies = std::ranges::any_of(
        words, [](const std::string& word) { return word.starts_with("copy_directory"); });
    for (const std::string& word : words) {
      if (copies && fs::path(word).is_absolute()) add_folder(word);
      if (std::error_code odd; !fs::is_regular_file(absolute(word), odd)) continue;
      add_file(word);
      names_file = names_file || is_outside(absolute(word));
    }
    // What a downloaded dependency runs while it is configured has no business with the project.
    const bool runs = command_.starts_with("add_custom") ||
                      (command_ == "execute_process" && !file_.starts_with(tree_));
    const bool unseen = (runs && !runs_transparently(words)) ||
                        (command_.starts_with("try_") && names_file) ||
                        is_among(command_, {"exec_program", "externalproject_add"});
    // ctest runs such a script whenever it lists the tests.
    const bool lists_tests = names_file && command_.starts_with("set_") &&
                             !std::ranges::contains(words, "CMAKE_CONFIGURE_DEPENDS");
    if (unseen || lists_tests) note_unseen();
    const bool is_git =
        command_ == "execute_process" && words.size() > 1 && fs::path(words[1]).stem() == "git";
    reads_.runs_git |= is_git;
    if (!unseen || is_git || !names_project_path(words)) return;
    const bool runs_in_build =
        command_.starts_with("add_custom") || command_ == "externalproject_add";
    (runs_in_build ? reads_.build_may_read_sources : reads_.configure_may_read_sources) = true;
  }

  /// Whether a command is given a file or directory of the project, absolute or relative.
  [[nodiscard]] bool names_project_path(const Strings& words) const {
    const bool runs_in_sources =
        command_.starts_with("exec") && !std::ranges::contains(words, "WORKING_DIRECTORY");
    return std::ranges::any_of(words, [&](const std::string& word) {
      if (replace_all(word + "/", tree_, "").contains(source_root_)) return true;
      return runs_in_sources &&
             std::ranges::any_of(split(word, ' '), [&](const std::string& token) {
               std::error_code error;
               return token.contains('*') ||
                      (!token.empty() && fs::path(token).is_relative() &&
                       (fs::exists(working_directory_ / token, error) ||
                        fs::exists(working_directory_ / (token + ".py"), error)));
             });
    });
  }

  void take_file_call(const std::string& verb, std::span<const std::string> words) {
    if (words.empty()) return;
    if (verb.starts_with("SHA") || is_among(verb, {"READ", "STRINGS", "MD5", "SIZE", "TIMESTAMP",
                                                   "COPY_FILE", "CREATE_LINK", "READ_SYMLINK"})) {
      add_file(words[0]);
      if (verb == "CREATE_LINK") add_folder(words[0]);
    } else if (verb == "COPY" || verb == "INSTALL") {
      for (const std::string& word : words) {
        if (word == "DESTINATION") break;
        add_file(word);
        add_folder(word);
      }
    } else if (verb.starts_with("GLOB")) {
      for (const auto& [before, word] : words | std::views::pairwise) {
        if (is_among(before, {"RELATIVE", "LIST_DIRECTORIES"}) ||
            is_among(word,
                     {"RELATIVE", "LIST_DIRECTORIES", "CONFIGURE_DEPENDS", "FOLLOW_SYMLINKS"}))
          continue;
        const fs::path pattern = word;
        add(reads_.globs,
            verb == "GLOB" ? pattern : pattern.parent_path() / "**" / pattern.filename());
      }
    } else if (verb == "DOWNLOAD" && words[0].starts_with("file://")) {
      add_file(words[0].substr(7));
    } else {
      for (const auto& [before, word] : words | std::views::pairwise) {
        if (before == "INPUT") add_file(word);
      }
    }
  }

  [[nodiscard]] bool runs_transparently(const Strings& words) const {
    const auto is_keyword = [](const std::string& word) {
      return word.size() > 2 && word != "HEAD" &&
             word.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_") == std::string::npos;
    };
    for (auto at = words.begin() + 1; at <= words.end(); ++at) {
      // A target's first command needs no keyword.
      const bool bare = command_ == "add_custom_target" && at != words.end() && !is_keyword(*at) &&
                        (at == words.begin() + 1 || at[-1] == "ALL");
      if ((bare || at[-1] == "COMMAND") &&
          !is_transparent({at, std::find_if(at, words.end(), is_keyword)})) {
        return false;
      }
      if (at == words.end()) break;
    }
    return true;
  }

  void add_names(const std::string& word) {
    const std::string name = fs::path(word).filename();
    if (command_ == "find_package") {
      reads_.names.insert(
          {"Find" + name + ".cmake", name + "Config.cmake", lowercase(name) + "-config.cmake"});
    } else {
      reads_.names.insert({name, "lib" + name + ".a", "lib" + name + ".so", name + ".lib"});
    }
  }

  [[nodiscard]] std::string here() const {
    return fmt("{}() at {}:{}", command_, fs::path(file_).filename().string(), line_);
  }
  void note_unseen() {
    if (reads_.unseen.empty()) reads_.unseen = here();
  }
  fs::path absolute(const std::string& path) { return folders_[depth_] / path; }
  [[nodiscard]] bool is_outside(const std::string& path) const {
    return fs::path(path).is_absolute() && !(path + "/").starts_with(tree_) &&
           !path.starts_with(modules_);
  }
  void add(std::set<std::string>& set, const std::string& word) {
    if (word.empty() || word.size() > 4096 || word.contains('\n')) return;
    if (const fs::path path = absolute(word); is_outside(path.lexically_normal())) set.insert(path);
  }
  void add_file(const std::string& word) { add(reads_.files, word); }
  void add_folder(const std::string& word) {
    std::error_code odd;
    if (!is_outside(absolute(word)) || !fs::is_directory(absolute(word), odd)) return;
    add(reads_.globs, word + "/**");
    for (const fs::path& file : expand_glob(absolute(word), "**")) add_file(file);
  }

  std::string tree_;
  std::string source_root_;
  fs::path working_directory_;
  std::string modules_;
  std::set<std::string> built_;
  std::map<std::string, std::string> optional_targets_;
  std::map<int, fs::path> folders_;
  Reads& reads_;

  // Of the command at hand.
  std::string raw_file_;
  std::string file_;
  std::string command_;
  int line_ = 0;
  int depth_ = 0;
};

std::string stamp_of(const Reads& reads) {
  Hasher hasher;
  std::error_code odd;
  for (const std::string& file : reads.files) {
    // The files of /proc and /sys have no lasting stamp.
    if (file.starts_with("/proc/") || file.starts_with("/sys/")) continue;
    hasher.field(fs::is_directory(file, odd) ? "" : platform::change_stamp(file));
  }
  for (const std::string& path : reads.probes) hasher.field(project::compute_existence_state(path));
  for (const std::string& glob : reads.globs) {
    for (const fs::path& path : expand_glob("/", glob)) hasher.field(path.native());
  }
  return hasher.digest();
}

}  // namespace

std::string cache_entry(std::string_view cache, const std::string& name) {
  const std::size_t entry = cache.find("\n" + name + ":");
  if (entry == std::string_view::npos) return "";
  const std::size_t value = cache.find('=', entry) + 1;
  return std::string(cache.substr(value, cache.find_first_of("\r\n", value) - value));
}

Strings trace_arguments(const fs::path& tree) {
  // A trace turns on the policy warnings that are usually off, which -Werror=dev makes fatal.
  const fs::path quiet = tree / "CMakeFiles" / "cukiln-quiet";  // CMake clears *.cmake there.
  update_file(quiet, R"(foreach(number RANGE 10025 10299)
  string(SUBSTRING ${number} 1 4 number)
  set(CMAKE_POLICY_WARNING_CMP${number} OFF CACHE BOOL "")
endforeach()
)");
  return {"-C", quiet, "--trace-expand", "--trace-format=json-v1",
          "--trace-redirect=" + trace_file(tree).string()};
}

Reads read_trace(const fs::path& tree, const fs::path& source_root,
                 const fs::path& working_directory, const Strings& targets) {
  Reads reads;
  TraceReader reader(tree, source_root, working_directory, targets, reads);
  std::ifstream trace(trace_file(tree));
  if (!trace) reads.unseen = "a CMake that left no trace";
  for (std::string line; std::getline(trace, line);) reader.take(line);
  trace.close();  // Windows removes no open file.
  reader.finish();
  reads.stamp = stamp_of(reads);
  fs::remove(trace_file(tree));

  std::set<std::string> build_files = reads.files;
  for (const char* name : {"CMakePresets.json", "CMakeUserPresets.json"})
    build_files.insert(working_directory / name);
  for (const std::string& file : build_files) {
    if (project::is_build_file(file)) {
      project::find_variable_references(file, read_if_present(file).value_or(""), reads.variables);
    }
  }
  return reads;
}

bool reads_changed(const Reads& reads) { return reads.stamp != stamp_of(reads); }

void save_reads(const fs::path& tree, const Reads& reads) {
  replace_file(reads_file(tree), dump_json(reads));
}

Reads load_reads(const fs::path& tree) {
  const Json stored = Json::parse(read_if_present(reads_file(tree)).value_or(""), nullptr, false);
  return stored.is_object() ? stored.get<Reads>() : Reads{.unseen = "a CMake that left no trace"};
}

}  // namespace cukiln::build
