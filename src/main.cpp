#include "base/error.h"
#include "build/relay.h"
#include "cli/command.h"
#include "compile/launcher.h"
#include "job/failure.h"
#include "platform/console.h"
#include "platform/interrupt.h"
#include "platform/process_tree.h"
#include "runner/record_status.h"

int main(int argc, char** argv) {
  using namespace cukiln;
  try {
    Strings words = platform::own_arguments(argc, argv);
    // Launching comes first and parses nothing, since it happens once per compile.
    if (compile::names_compiler(fs::path(words.at(0)).filename().native()))
      return compile::launch(words);
    if (words.size() > 1 && compile::names_compiler(words[1]))
      return compile::launch({words.begin() + 1, words.end()});
    if (words.size() > 3 && words[1] == "-C" && compile::names_compiler(words[3])) {
      cli::enter(words[2]);
      return compile::launch({words.begin() + 3, words.end()});
    }
    if (words.size() == 3 && words[1] == runner::kRecordStatus) {
      runner::record_status(words[2]);
      return 0;
    }
    if (words.size() > 2 && words[1] == "relay") return build::relay(std::span(words).subspan(2));
    std::vector<char*> pointers;
    pointers.reserve(words.size());
    for (std::string& word : words) pointers.push_back(word.data());
    return cli::run_command_line(static_cast<int>(pointers.size()), pointers.data());
  } catch (const platform::Interrupted& interrupt) {
    console::live("");
    platform::kill_descendants();
    platform::die_by(interrupt.signal);
  } catch (const std::exception& error) {
    console::live("");
    console::log("error: " + describe(error) + "\n");
    return static_cast<int>(job::classify_exception(error).exit);
  }
}
