// cukiln's end of src/injection/sitecustomize.py: it follows pytest and unittest through one run of
// a command, and tells them which cases to run.
#pragma once
#include <fstream>
#include <functional>
#include <set>
#include <string>

#include "base/json.h"
#include "platform/system.h"
#include "runner/results.h"

namespace cukiln::runner {

class PythonCases {
 public:
  struct Hooks {
    std::function<Strings(const Strings&)> choose;
    std::function<void(const std::string&)> started;
    /// Takes the result, and the CUresult with which the case lost a CUDA context.
    std::function<void(CaseResult, std::optional<int>)> ended;
  };

  /// With `junit`, cases are followed only if pytest is what writes that report.
  PythonCases(const fs::path& scratch, fs::path junit, Hooks hooks);

  void install(platform::Environment& env) const;
  /// Handles the events so far. The command waits on it, so call it often, and once at the end.
  void poll();

  bool followed = false;    ///< The cases come from here, not from a report or the exit status.
  bool lost = false;        ///< A session stopped early, since its CUDA context was lost.
  bool bad_status = false;  ///< A session's own exit status was not 0.
  int open_sessions = 0;
  std::size_t attributed_loss_count = 0;  ///< The lost contexts that were passed to `ended`.
  std::set<std::string> chosen;
  std::set<std::string> running;

 private:
  void handle(const Json& event);

  TempDir folder_;
  fs::path junit_;
  Hooks hooks_;
  std::ifstream events_;
  std::string unread_;
  std::multimap<std::string, int> cuda_errors_;  ///< By the name of a running case.
  bool following_ = false;
};

}  // namespace cukiln::runner
