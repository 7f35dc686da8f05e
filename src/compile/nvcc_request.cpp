// nvcc's grammar, as far as the names of its inputs and outputs go. What this gets wrong costs a
// hit and no more: nothing is stored unless nvcc's dry run agrees with it.
#include <deque>

#include "base/files.h"
#include "compile/request.h"
#include "compile/words.h"
#include "platform/system.h"

namespace cukiln::compile {
namespace {

constexpr int kMostOptionsFiles = 100;

/// Options whose value may be the next word, by short and long name.
bool takes_value(std::string_view name) {
  return is_one_of(name, {"-o",         "--output-file",
                          "-MF",        "--dependency-output",
                          "-MT",        "--dependency-target-name",
                          "-optf",      "--options-file",
                          "-odir",      "--output-directory",
                          "-include",   "--pre-include",
                          "-D",         "--define-macro",
                          "-U",         "--undefine-macro",
                          "-I",         "--include-path",
                          "-isystem",   "--system-include",
                          "-l",         "--library",
                          "-L",         "--library-path",
                          "-ccbin",     "--compiler-bindir",
                          "-x",         "--x",
                          "-Xcompiler", "--compiler-options",
                          "-Xlinker",   "--linker-options",
                          "-Xptxas",    "--ptxas-options",
                          "-Xnvlink",   "--nvlink-options",
                          "-Xarchive",  "--archive-options",
                          "-Xcudafe",   "--cudafe-options",
                          "-Xcicc",     "--cicc-options",
                          "-Xfatbin",   "--fatbin-options"});
}

/// Options for which nvcc itself reads, writes or prints something that its dry run does not show.
bool acts_unseen(std::string_view name) {
  return is_one_of(name, {"-keep",
                          "--keep",
                          "-keep-dir",
                          "--keep-dir",
                          "-save-temps",
                          "--save-temps",
                          "-clean",
                          "--clean-targets",
                          "-v",
                          "--verbose",
                          "-dryrun",
                          "--dryrun",
                          "-time",
                          "--time",
                          "-fdevice-time-trace",
                          "--fdevice-time-trace",
                          "-src-in-ptx",
                          "--source-in-ptx",
                          "-objtemp",
                          "--objdir-as-tempdir",
                          "-V",
                          "--version",
                          "-h",
                          "--help",
                          "-E",
                          "--preprocess",
                          "-M",
                          "--generate-dependencies",
                          "-MM",
                          "--generate-nonsystem-dependencies"});
}

/// The suffix of the default output, if `name` chooses what to make.
std::string_view suffix_for_mode(std::string_view name) {
  if (is_one_of(name, {"-c", "--compile", "-dc", "--device-c", "-dw", "--device-w"}))
    return kWindows ? ".obj" : ".o";
  if (is_one_of(name, {"-ptx", "--ptx"})) return ".ptx";
  if (is_one_of(name, {"-cubin", "--cubin"})) return ".cubin";
  if (is_one_of(name, {"-fatbin", "--fatbin"})) return ".fatbin";
  if (is_one_of(name, {"-optix-ir", "--optix-ir"})) return ".optixir";
  return "";
}

bool is_source(const std::string& word) {
  return !word.starts_with('-') &&
         is_one_of(fs::path(word).extension().native(),
                   {".cu", ".c", ".cc", ".cpp", ".cxx", ".cuh", ".h", ".hpp", ".hip", ".C"});
}

class Parser {
 public:
  explicit Parser(Request& request) : request_(request) {}

  void parse() {
    pending_.append_range(split_options(platform::variable("NVCC_PREPEND_FLAGS")));
    pending_.insert(pending_.end(), request_.argv.begin() + 1, request_.argv.end());
    pending_.append_range(split_options(platform::variable("NVCC_APPEND_FLAGS")));
    while (!pending_.empty()) take_option();
    request_.links = suffix_.empty();
    if (request_.links || sources_.size() > 1) return refuse_as_one_compile();
    if (request_.output.empty()) {
      request_.output =
          folder_ + fs::path(request_.source).filename().replace_extension(suffix_).string();
    }
    if (!writes_dependencies_) {
      request_.depfile.clear();
      return;
    }
    if (!folder_.empty()) refuse("it has both -odir and a dependency file");
    if (request_.depfile.empty())
      request_.depfile = fs::path(request_.output).replace_extension(".d");
    if (request_.dependency_target.empty()) request_.dependency_target = request_.output;
  }

 private:
  void refuse(const std::string& reason) {
    if (request_.refusal.empty()) request_.refusal = reason;
  }

  void refuse_as_one_compile() {
    // nvcc's --threads compiles the sources in parallel, which the launcher would not.
    const bool is_parallel =
        sources_.size() > 1 && without_threads(request_.key_words) != request_.key_words;
    if (is_parallel) refuse("it has several sources and --threads");
    if (writes_dependencies_) refuse("it has a dependency file, and links or has several sources");
    if (runs_program_) refuse("it has the option --run");
    if (request_.refusal.empty()) request_.splittable_sources = sources_;
    refuse("it links too, or has several sources");
  }

  std::string next_word() {
    if (pending_.empty()) return "";
    std::string word = std::move(pending_.front());
    pending_.pop_front();
    if (word.contains('\n')) refuse("an option holds a line break");
    if (word == "native" || word.contains("=native")) request_.asks_machine = true;
    return word;
  }

  void set_once(std::string& field, const std::string& value, const std::string& what) {
    if (!field.empty() || value.empty()) refuse(fmt("it does not have exactly one {}", what));
    field = value;
  }

  void take_option() {
    const std::string word = next_word();
    const std::string name = word.substr(0, word.find('='));
    const bool apart = name == word && takes_value(name);
    const std::string value =
        apart ? next_word() : word.substr(std::min(word.size(), name.size() + 1));
    if (is_one_of(name, {"-o", "--output-file"})) {
      set_once(request_.output, value, name);
    } else if (is_one_of(name, {"-MF", "--dependency-output"})) {
      set_once(request_.depfile, value, name);
    } else if (is_one_of(name, {"-MT", "--dependency-target-name"})) {
      set_once(request_.dependency_target, value, name);
    } else {
      request_.key_words.push_back(word);
      if (apart) request_.key_words.push_back(value);
      note(word, name, value);
    }
  }

  void note(const std::string& word, const std::string& name, const std::string& value) {
    if (is_source(word)) request_.source = sources_.emplace_back(word);
    runs_program_ |= is_one_of(name, {"-run", "--run"});
    if (acts_unseen(name)) refuse(fmt("it has the option {}", name));
    if (const auto suffix = suffix_for_mode(name); !suffix.empty()) suffix_ = suffix;
    if (is_one_of(name, {"-odir", "--output-directory"})) folder_ = value + "/";
    if (is_one_of(name, {"-MP", "--generate-dependency-targets"}))
      request_.phony_dependencies = true;
    if (is_one_of(name, {"-MD", "--generate-dependencies-with-compile"}))
      writes_dependencies_ = true;
    if (is_one_of(name, {"-MMD", "--generate-nonsystem-dependencies-with-compile"})) {
      writes_dependencies_ = true;
      request_.system_dependencies = false;
    }
    if (is_one_of(name, {"-optf", "--options-file"})) expand(value);
  }

  void expand(const std::string& files) {
    Strings words;
    for (const std::string& file : split(files, ',')) {
      if (++options_files_ > kMostOptionsFiles)
        throw Uncacheable("its options files name each other");
      const std::string text = read_file(file);
      // The text itself is keyed on, since nvcc may split it in another way.
      request_.key_words.push_back(text);
      words.append_range(split_options(text));
    }
    pending_.prepend_range(words);
  }

  Request& request_;
  std::deque<std::string> pending_;
  std::string suffix_;
  std::string folder_;
  Strings sources_;
  bool runs_program_ = false;
  bool writes_dependencies_ = false;
  int options_files_ = 0;
};

}  // namespace

std::vector<Strings> group_nvcc_arguments(const Strings& argv) {
  std::vector<Strings> arguments;
  for (std::size_t index = 1; index < argv.size(); ++index) {
    arguments.push_back({argv[index]});
    if (takes_value(argv[index]) && index + 1 < argv.size())
      arguments.back().push_back(argv[++index]);
  }
  return arguments;
}

Strings without_threads(const Strings& words) {
  const auto is_count = [](std::string_view text) {
    return parse_number<unsigned>(text).has_value();
  };
  Strings kept;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string_view word = words[i];
    if (takes_value(word) && i + 1 < words.size()) {
      kept.insert(kept.end(), {words[i], words[i + 1]});
      ++i;
    } else if (is_one_of(word, {"-t", "--threads"}) && i + 1 < words.size() &&
               is_count(words[i + 1])) {
      ++i;
    } else if (!(starts_with_any(word, {"-t=", "--threads="}) &&
                 is_count(word.substr(word.find('=') + 1))) &&
               !(word.starts_with("-t") && is_count(word.substr(2)))) {
      kept.emplace_back(word);
    }
  }
  return kept;
}

Request parse_nvcc_request(const Strings& argv) {
  Request request{.argv = argv};
  try {
    Parser(request).parse();
    request.key_words = without_threads(request.key_words);
  } catch (const Error& error) {
    request.refusal = error.what();
  }
  return request;
}

Request parse_request(const Strings& argv) {
  return platform::program_name(argv.at(0)).contains("nvcc") ? parse_nvcc_request(argv)
                                                             : parse_host_request(argv);
}

}  // namespace cukiln::compile
