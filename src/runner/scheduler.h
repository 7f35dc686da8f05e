// Running a job's tests side by side, each once those it depends on have ended and there is room.
#pragma once
#include "runner/work.h"

namespace cukiln::runner {

struct Outcome {
  std::vector<Settled> settled;  ///< For each test, in order.
  /// Failures of several cases together that none of them showed alone.
  std::vector<CaseResult> unexplained;
  GpuUsage gpu_usage;
  Strings unselected_cases;  ///< Of a command: those that no job of the bundle selects.
};

struct Schedule {
  const Session& session;
  const Tests& tests;
  const History& history;  ///< Of this machine.
  const History& times;    ///< The same on every machine, for shards.
  std::vector<Settled> reused;
};

Outcome run_tests(const Schedule& schedule, Listener& listener);

}  // namespace cukiln::runner
