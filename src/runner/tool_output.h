// Reading what compute-sanitizer, ncu and cukiln's own libraries leave behind.
#pragma once
#include <cstdint>
#include <istream>
#include <optional>
#include <string>
#include <vector>

#include "runner/results.h"

namespace cukiln::runner {

struct SanitizerLog {
  std::vector<Finding> findings;  ///< Each once.
  bool complete = false;          ///< The tool said how the run ended.
  bool summed_up = false;         ///< And not just that it saw no call to CUDA.
};
SanitizerLog read_sanitizer_log(std::istream& log);

struct NcuLog {
  std::vector<KernelRecord> kernels;
  std::string error;  ///< ncu's own; that the program failed is not one.
};
/// From `ncu --csv --print-units base --print-kernel-base mangled`.
NcuLog read_ncu_log(std::istream& log);

/// What the observer and the tracer saw of a test's processes.
struct Activity {
  bool worked = false;
  bool launched = false;                 ///< The driver accepted a kernel launch.
  std::optional<int> launch_error;       ///< The CUresult of a launch that it rejected.
  std::vector<int> lost_context_errors;  ///< One CUresult for each process that lost its context.
  bool out_of_memory = false;
  bool gauged = false;  ///< They asked how much memory was free.
  bool needs_streams = false;
  std::uint64_t memory = 0;  ///< The sum of their peaks, in bytes.
  std::vector<KernelRecord> kernels;
  std::string untraced;  ///< Why CUPTI could not start.
};
Activity read_activity(std::istream& log);

std::string demangle(const std::string& name);
double median(std::vector<double> values);

}  // namespace cukiln::runner
