// The second level of the cache: runs the steps of one compile, each keyed on its own inputs.
// Safe to call from many threads.
#pragma once
#include <atomic>
#include <stop_token>

#include "compile/history.h"
#include "compile/journal.h"
#include "compile/line_info.h"
#include "compile/recipe.h"
#include "compile/scheduler.h"
#include "compile/setting.h"
#include "platform/process.h"

namespace cukiln::compile {

/// The process for a step.
platform::Command command_for(const Step& step, const Recipe& recipe);
/// The temporary names of a step, which vary with the mode and the number of architectures.
Aliases temporary_names(const Step& step, const Recipe& recipe);
/// Such as "cicc compute_90".
std::string title_of(const Step& step);
/// The same, as a History names it.
std::string history_name(const Step& step);

void add_messages(store::EntryWriter& entry, const Messages& messages, const Aliases& aliases);
Messages read_messages(const store::Entry& entry, const Aliases& aliases);

class Steps {
 public:
  Steps(const Recipe& recipe, const Setting& setting, const store::Store& store,
        Scheduler& scheduler)
      : recipe(recipe),
        setting(setting),
        store(store),
        history(store, setting.source_name),
        scheduler_(scheduler) {}

  struct Ran {
    Messages messages;
    Cost cost;
  };
  /// Runs the step. If it fails, ends the others and throws Uncacheable: the plain compiler then
  /// fails in exactly its own way.
  Ran run(const Step& step);
  /// Runs the step, unless the store has its outputs. `sources` are those whose times ptxas
  /// records.
  Messages run_cached(const Step& step, const std::vector<SourceTime>& sources = {});

  /// The tool itself and its command, without the content of any input.
  [[nodiscard]] Digest command_key(const Step& step) const;
  /// The files of the step's tool.
  [[nodiscard]] Strings tool_files(const Step& step) const;
  /// The steps that ran, once all have ended.
  [[nodiscard]] const std::vector<Span>& spans() const { return spans_; }
  /// Counts an entry that stood in for work.
  void note_reuse(const store::Entry& entry);

  const Recipe& recipe;
  const Setting& setting;
  const store::Store& store;
  History history;

  std::atomic<bool> ran_back_end = false;
  std::atomic<bool> used_remote = false;
  std::atomic<std::uint64_t> spent_ms = 0;
  std::atomic<std::uint64_t> spared_ms = 0;

 private:
  [[nodiscard]] Cost expected_cost(const Step& step) const;

  Scheduler& scheduler_;
  std::stop_source failed_;
  std::mutex mutex_;
  std::vector<Span> spans_;
};

}  // namespace cukiln::compile
