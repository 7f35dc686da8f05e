#include "bundle/relocate.h"

#include <algorithm>
#include <cctype>

#include "base/pattern.h"
#include "bundle/linkage.h"
#include "bundle/manifest.h"
#include "platform/mapped_file.h"
#include "platform/process.h"
#include "platform/system.h"

namespace cukiln::bundle {
namespace {

using Take = Contents::Take;

/// What may follow a path inside a longer text. A path may hold any of them too.
constexpr std::string_view kDelimiters = " :;,=\"')|&<>\n\t";

constexpr std::string_view kSlashes = kWindows ? "/\\" : "/";

bool is_there(const fs::path& path) {
  std::error_code too_long;
  return fs::exists(path, too_long);
}

/// Whether the test builds in the build tree, as one that expects a compile error does.
bool runs_build_tool(const build::Test& test) {
  static const Pattern build_command(
      R"(\bcmake(\.exe)?["']? +--build\b|\A(\S*[/\\])?(ninja|g?make)(\.exe)?( |\z))");
  const fs::path directory = test.properties.value("WORKING_DIRECTORY", "");
  const std::string command = join(test.argv, " ");
  return build_command.found_in(command) &&
         (command.contains("--build") || is_there(directory / "CMakeFiles"));
}

/// A bundle has no build tree, so that build would fail as expected whatever the sources are.
void replace_with_failure(build::Test& test) {
  test.argv = platform::shell_command(
      "echo 'This WILL_FAIL test builds in the build tree, which a bundle does not contain. "
      "Exclude "
      "it with filter or labels, and run it with ctest in a command build.'; exit 1");
  for (const char* name :
       {"WILL_FAIL", "PASS_REGULAR_EXPRESSION", "SKIP_REGULAR_EXPRESSION", "SKIP_RETURN_CODE"}) {
    test.properties.erase(name);
  }
}

/// Whether a program outside the project is one that a machine has on its PATH: the system's, a
/// CUDA toolkit's, or a tool that cukiln installed. Any other could be replaced by a namesake.
bool is_installed_program(const fs::path& program) {
  const fs::path directory = program.parent_path();
  if (!directory.filename().native().ends_with("bin")) return false;
  const auto on_path = platform::find_program(program.filename());
  std::error_code missing;
  return (on_path && fs::equivalent(*on_path, program, missing)) ||
         std::ranges::contains(Strings{"/bin", "/sbin", "/usr/bin", "/usr/sbin"},
                               directory.string()) ||
         is_within(program, platform::home()) || is_there(directory / "nvcc");
}

bool is_path_character(unsigned char character) {
  return std::isalnum(character) != 0 ||
         std::string_view("_.+-/").contains(static_cast<char>(character));
}

class Relocator {
 public:
  Relocator(const build::Products& products, Contents& contents)
      : contents_(contents), roots_(products.roots.begin(), products.roots.end()) {
    roots_.push_back(contents.project());
  }

  build::Test relocate(build::Test test) {
    const fs::path folder = test.properties.value("WORKING_DIRECTORY", contents_.project());
    // Such a test would pass for lack of a file.
    if (test.properties.value("WILL_FAIL", false)) {
      if (runs_build_tool(test)) {
        replace_with_failure(test);
      } else {
        add_mentioned_files(folder, test.argv);
      }
    }
    // A script may start any program near it.
    const bool direct = !test.argv.empty() && is_built(test.argv[0]);
    if (is_ours(folder)) contents_.add_tree(folder, direct ? Take::kData : Take::kNamed);
    for (std::string& word : test.argv) {
      // The program may come after a launcher such as mpirun.
      if (test.framework.empty() && is_built(word) && is_ours(fs::path(word).parent_path())) {
        contents_.add_tree(fs::path(word).parent_path(), Take::kData);
      }
      if (&word == test.argv.data() && fs::path(word).is_absolute() && !is_ours(word)) {
        word = program_name(word);
        continue;
      }
      add_relative(folder, word);
      // A script in one argument, as for `sh -c`.
      if (word.contains(' ')) {
        for (const fs::path& file : find_named_files(folder, word)) contents_.add(file);
      }
      word = relocate(word);
    }
    for (const auto& [name, value] : test.properties.items()) {
      if (name == "WORKING_DIRECTORY") {
        if (is_ours(folder)) value = contents_.relocated(folder);
      } else {
        relocate(value, name == "REQUIRED_FILES" || name == "ENVIRONMENT" ? folder : fs::path());
      }
    }
    return test;
  }

  /// Files of the building machine that tests name, and that stay behind.
  std::set<std::string> foreign;

  [[nodiscard]] bool is_ours(const fs::path& path) const {
    return std::ranges::any_of(roots_, [&](const std::string& root) {
      return is_within(path, root) || path.native().starts_with(root + "/");
    });
  }

 private:
  bool is_built(const std::string& program) {
    if (!fs::path(program).is_absolute() || !is_ours(program)) return false;
    const auto [known, is_new] = built_.try_emplace(program);
    if (is_new && is_there(program) && fs::is_regular_file(program)) {
      known->second = read_linkage(program) && !names_library(program);
    }
    return known->second;
  }

  std::string program_name(const fs::path& program) {
    std::string name = platform::program_name(program);
    if (name == "cmake" || name == "ctest") {
      const std::string note =
          "a test runs CMake: add `tools = [\"cmake\"]` to its table if its machine may lack it";
      if (!std::ranges::contains(contents_.notes, note)) contents_.notes.push_back(note);
    }
    static const Pattern python_name(R"(\Apython(3(\.\d+t?)?)?\z)");
    if (python_name.found_in(name)) return kPython;
    // On Windows, a program is of little use without the DLLs beside it.
    if (kWindows || name == "cmake" || name == "ctest" || is_installed_program(program))
      return name;
    contents_.add(program);
    return contents_.relocated(program);
  }

  void add_relative(const fs::path& folder, const std::string& word) {
    const std::string name = word.substr(word.find('=') + 1);
    if (folder.empty() || name.empty() || fs::path(name).has_root_path()) return;
    if (is_there(folder / name) && is_ours((folder / name).lexically_normal())) {
      contents_.add_tree(folder / name, Take::kNamed);
    }
  }

  const std::set<std::string, std::less<>>& list_names(const fs::path& directory) {
    const auto [names, is_new] = names_by_directory_.try_emplace(directory);
    if (is_new) {
      std::error_code missing;
      names->second = {".", ".."};
      for (const fs::directory_entry& entry : fs::directory_iterator(directory, missing))
        names->second.insert(entry.path().filename().string());
    }
    return names->second;
  }

  /// Returns the project's files that a word of `text` names, relative to `directory`.
  std::set<fs::path> find_named_files(const fs::path& directory, std::string_view text) {
    const auto& names = list_names(directory);
    std::set<fs::path> files;
    for (std::size_t start = 0, end = 0; start < text.size(); start = ++end) {
      while (end < text.size() && is_path_character(text[end])) ++end;
      const std::string_view word = text.substr(start, end - start);
      if (word.size() < 2 || !names.contains(word.substr(0, word.find('/')))) continue;
      const fs::path path = (directory / word).lexically_normal();
      if (std::error_code too_long; is_ours(path) && fs::is_regular_file(path, too_long))
        files.insert(path);
    }
    return files;
  }

  /// Adds the files that the scripts and programs of a command name, and what those name in turn.
  void add_mentioned_files(const fs::path& directory, const Strings& argv) {
    std::set<fs::path> pending = find_named_files(directory, join(argv, " "));
    for (const fs::path argument : argv) {
      std::error_code too_long;
      if (is_ours(argument) && fs::is_regular_file(argument, too_long)) pending.insert(argument);
    }
    while (!pending.empty()) {
      const fs::path file = pending.extract(pending.begin()).value();
      if (!scanned_files_.emplace(directory, file).second) continue;
      for (const fs::path& named :
           find_named_files(directory, platform::MappedFile(file).bytes())) {
        // A mention is too little to send a git-ignored file, which may be a secret, elsewhere.
        if (!contents_.is_built(named) && !contents_.is_source(named)) continue;
        contents_.add(named);
        if (named.extension() == ".sh" || named.extension() == ".py" ||
            named.extension() == ".cmake") {
          pending.insert(named);
        }
      }
    }
  }

  void relocate(Json& value, const fs::path& folder) {
    if (value.is_string()) {
      add_relative(folder, value);
      value = relocate(value.get<std::string>());
    } else if (value.is_array()) {
      for (Json& item : value) relocate(item, folder);
    }
  }

  /// The length of the root that starts at `at`; 0 if none does.
  [[nodiscard]] std::size_t root_at(std::string_view text, std::size_t at) const {
    for (const std::string& root : roots_) {
      const std::size_t end = at + root.size();
      const std::string_view start = text.substr(at, root.size());
      if ((kWindows ? fs::path(start) == fs::path(root) : start == root) &&
          (end == text.size() || kSlashes.contains(text[end]) || kDelimiters.contains(text[end]))) {
        return root.size();
      }
    }
    return 0;
  }

  /// Where the next absolute path starts, or else the end of the text.
  [[nodiscard]] std::size_t next_path(std::string_view text, std::size_t at) const {
    for (; (at = text.find_first_of(kSlashes, at)) != std::string_view::npos; ++at) {
      if (!kWindows || root_at(text, at) > 0) return at;
      const bool after_drive = at >= 2 && fs::path(text.substr(at - 2, 3)).is_absolute();
      if (after_drive && !text.substr(at).starts_with("//")) return at - 2;
    }
    return text.size();
  }

  /// The length of the longest path that exists at the start of `text`, or else of its first word.
  static std::size_t path_length(std::string_view text, std::size_t least) {
    const auto next = [&](std::size_t from) {
      return std::min(text.find_first_of(kDelimiters, from), text.size());
    };
    std::size_t best = next(least);
    for (std::size_t end = best; end < std::min<std::size_t>(text.size(), 4096);) {
      end = next(end + 1);
      if (is_there(text.substr(0, end))) best = end;
    }
    return best;
  }

  std::string relocate(const std::string& text) {
    std::string result;
    for (std::size_t at = 0; at < text.size();) {
      const std::size_t start = std::max(next_path(text, at), at);
      result.append(text, at, start - at);
      if (start == text.size()) break;
      const std::size_t root = root_at(text, start);
      const std::size_t least = std::max<std::size_t>(root, kWindows ? 2 : 0);  // Past a drive.
      const std::string path =
          text.substr(start, path_length(std::string_view(text).substr(start), least));
      at = start + path.size();
      if (root == 0) {
        note_if_foreign(path);
        result += path;
        continue;
      }
      contents_.add_tree(path, Take::kNamed);
      // A test may be about to write the file.
      if (!is_there(path)) contents_.add(fs::path(path).parent_path());
      result += contents_.relocated(path) + (kSlashes.contains(path.back()) ? "/" : "");
    }
    return result;
  }

  void note_if_foreign(const std::string& path) {
    const bool common =
        std::ranges::any_of(std::array{"/bin/", "/dev/", "/etc/", "/proc/", "/sys/", "/usr/bin/"},
                            [&](const char* prefix) { return path.starts_with(prefix); });
    if (std::error_code error; !common && fs::is_regular_file(path, error)) foreign.insert(path);
  }

  Contents& contents_;
  Strings roots_;
  std::map<std::string, bool> built_;
  std::map<fs::path, std::set<std::string, std::less<>>> names_by_directory_;
  std::set<std::pair<fs::path, fs::path>> scanned_files_;  ///< With their working directories.
};

}  // namespace

std::vector<build::Test> relocate_tests(const build::Products& products, Contents& contents) {
  Relocator relocator(products, contents);
  std::vector<build::Test> tests;
  tests.reserve(products.tests.size());
  for (const build::Test& test : products.tests) tests.push_back(relocator.relocate(test));
  for (const std::string& path : relocator.foreign) {
    contents.notes.push_back(
        fmt("a test names {}, which is outside the project and not bundled", path));
  }
  return tests;
}

}  // namespace cukiln::bundle
