// One compile through the cache, from the look-up to the files in place.
#pragma once
#include <optional>

#include "compile/assembly.h"
#include "compile/invocation.h"
#include "compile/journal.h"
#include "platform/jobserver.h"

namespace cukiln::compile {

class CachedCompile {
 public:
  /// This and what follows throw if the plain compiler must do the work. They print nothing.
  CachedCompile(const Request& request, const store::Store& store);

  /// A whole result, if one is stored. Starts no process, unless the compiler is a wrapper or the
  /// request says `native`, or there is none to be found.
  std::optional<Found> find();
  /// Leaves the compiler's files, and says how it went.
  Event run();
  /// What the compiler would have printed. Requires that `run` has returned.
  [[nodiscard]] const Messages& get_messages() const { return messages_; }

  /// The steps, for one who would run them without the cache.
  Recipe& recipe();

 private:
  Event make();
  /// A null `stored_output` means that the output is at Recipe::output().
  void deliver(const Result& result, const store::Entry* stored_output);

  const Request& request_;
  const store::Store& store_;
  platform::FileTime launched_ = std::chrono::system_clock::now();
  std::optional<platform::Jobserver> jobserver_;
  Setting setting_;
  Invocation invocation_;
  std::optional<Results> results_;

  std::optional<TempDir> folder_;
  std::optional<Recipe> recipe_;
  HostCompiler compiler_;
  Messages messages_;
  bool cutoff_works_ = true;
};

}  // namespace cukiln::compile
