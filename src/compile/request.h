// What a compiler's command line asks for: as much as is needed to look a result up and put it in
// place, and no more, because a hit starts no process.
#pragma once
#include <string>

#include "base/text.h"

namespace cukiln::compile {

struct Request {
  Strings argv;  ///< Starts with the real compiler.
  bool nvcc = true;
  std::string source;   ///< As typed. Empty if the command compiles nothing, as a link does.
  std::string refusal;  ///< Why it cannot be cached. If set, the fields below may not be.

  /// The sources of an nvcc command that has several, or `links`; empty if it has any other reason
  /// for its `refusal`.
  Strings splittable_sources;
  bool links = false;

  std::string output;
  /// If `output` is a temporary object, the output of the link that reads it.
  std::string linked_output;
  std::string module_depfile;  ///< What gcc writes for -fdeps-format.
  std::string depfile;
  Strings key_words;          ///< All that can change the result, options files expanded.
  bool asks_machine = false;  ///< It says `native`.

  // What nvcc's own dependency writer is told.
  std::string dependency_target;
  bool system_dependencies = true;
  bool phony_dependencies = false;
};

/// Tells nvcc from a host compiler by its name.
Request parse_request(const Strings& argv);
Request parse_nvcc_request(const Strings& argv);
Request parse_host_request(const Strings& argv);

/// The arguments of nvcc's `argv`, each with its value if that is a separate word.
std::vector<Strings> group_nvcc_arguments(const Strings& argv);

/// nvcc's words without --threads. It changes no output, the scheduler has its own count, and
/// CUDA 12.8 fails a dry run that has it.
Strings without_threads(const Strings& words);

}  // namespace cukiln::compile
