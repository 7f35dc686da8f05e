#include "job/step.h"

#include <algorithm>
#include <array>
#include <functional>

#include "base/masking.h"
#include "base/pattern.h"

namespace cukiln::job {
namespace {

/// A cause of failure that the output of a compiler or a package manager shows.
struct Diagnosis {
  std::string_view keyword;  ///< Only lines that contain it are matched, which is faster.
  const char* pattern;
  const char* final_pattern;  ///< If not null, a line with "rror" or "RROR" must match it too.
  Exit exit;
  std::string_view hint;
};

constexpr std::string_view kIndexHint =
    "the package index cannot be reached: check this machine's network and index settings";
constexpr std::string_view kCcclHint =
    "from CUDA 13, libcu++, CUB and Thrust are in include/cccl: add that directory for host code "
    "(CMake's CUDA::cudart has it), or set `[toolkit] patches = [\"cccl-include\"]`";
constexpr std::string_view kMemoryHint =
    "a process was killed, most likely for lack of memory: try fewer `--jobs`";
// pip also reports connection errors that a retry overcomes.
constexpr const char* kPipFailure = "No matching distribution|Could not install packages due to";

// The first match is used.
constexpr Diagnosis kDiagnoses[] = {
    {"No space left on device", ".", nullptr, Exit::kIncomplete, "a disk is full"},
    {"Disk quota exceeded", ".", nullptr, Exit::kIncomplete, "a disk quota is exceeded"},
    {"Could not fetch URL", R"(URL \S+ (?!404))", kPipFailure, Exit::kIncomplete, kIndexHint},
    {"after connection broken by", R"(Retry\(total=0)", kPipFailure, Exit::kIncomplete, kIndexHint},
    {"ConnectionPool(host=", "^ERROR: Could not install|^pip.*Error: ", nullptr, Exit::kIncomplete,
     kIndexHint},
    {"for url", R"(error sending request for url|HTTP status server error \(5|HTTP error 5\d\d)",
     "(?i)^\\W*error", Exit::kIncomplete, kIndexHint},
    {"spurious network error", R"(\(1 tr)", "^error: failed to (get|download|load)",
     Exit::kIncomplete, kIndexHint},
    {"cuda/", R"(cuda/(std/|[a-z_]+['":]).*(No such file|file not found))", nullptr, Exit::kFailed,
     kCcclHint},
    {"cub/", "cub/.*(No such file|file not found)", nullptr, Exit::kFailed, kCcclHint},
    {"thrust/", "thrust/.*(No such file|file not found)", nullptr, Exit::kFailed, kCcclHint},
    {"global qualification of class name is invalid", "cub[/\\\\]device", nullptr, Exit::kFailed,
     "two CUB headers of CUDA 13.2 and 13.3.0 have this defect: use another release, avoid a "
     "`using namespace` that exposes a second `cuda`, or set "
     "`[toolkit] patches = [\"cccl-qualified-names\"]`"},
    {"exception specification", "(sinpi|cospi|rsqrt)f?\\b", nullptr, Exit::kFailed,
     "this toolkit's math declarations conflict with glibc 2.41 and newer: use a newer CUDA "
     "release or an older glibc, or set `[toolkit] patches = [\"glibc-c23-math\"]`"},
    {"unsupported GNU version", ".", nullptr, Exit::kFailed,
     "the build gives nvcc a GCC that is too new: remove its `-ccbin` option, or set "
     "`env = { CUKILN_REPLACE_GCC = \"1\" }` to compile all code with a GCC that nvcc accepts"},
    {"_COMPILER_LAUNCHER", R"(^  [^-]*\bCMAKE_(C|CXX|CUDA)_COMPILER_LAUNCHER)", "errors occurred",
     Exit::kFailed,
     "cukiln sets the compiler launchers for its cache: if the project rejects one, clear it, as "
     "in "
     "`env = { CMAKE_CXX_COMPILER_LAUNCHER = \"\" }`"},
    {"Killed", ".", nullptr, Exit::kFailed, kMemoryHint},
    {"signal 9", ".", nullptr, Exit::kFailed, kMemoryHint},
};

class Diagnoser {
 public:
  void add_line(std::string_view line) {
    const bool is_error = line.contains("rror") || line.contains("RROR");
    for (std::size_t i = 0; i < std::size(kDiagnoses); ++i) {
      const Diagnosis& diagnosis = kDiagnoses[i];
      if (!matched_[i] && line.contains(diagnosis.keyword)) {
        matched_[i] = Pattern(diagnosis.pattern).found_in(line);
      }
      if (matched_[i] && !confirmed_[i]) {
        confirmed_[i] = diagnosis.final_pattern == nullptr ||
                        (is_error && Pattern(diagnosis.final_pattern).found_in(line));
      }
    }
  }

  /// Returns null if the output shows no known cause.
  [[nodiscard]] const Diagnosis* get_diagnosis() const {
    const auto index = std::ranges::find(confirmed_, true) - confirmed_.begin();
    return index == std::ssize(confirmed_) ? nullptr : &kDiagnoses[index];
  }

 private:
  std::array<bool, std::size(kDiagnoses)> matched_{};
  std::array<bool, std::size(kDiagnoses)> confirmed_{};
};

}  // namespace

std::optional<Problem> run_step(Step step) {
  Diagnoser diagnoser;
  MaskedLines output(step.secrets, [&](std::string_view line) {
    diagnoser.add_line(line);
    step.on_line(line);
  });
  platform::Command& command = step.command;
  command.on_err = std::bind_front(&MaskedLines::add, &output);
  command.merge_stderr = !command.on_out;
  if (!command.on_out) command.on_out = command.on_err;
  const platform::Outcome outcome = platform::run(command);
  output.finish();
  if (outcome.ok()) return std::nullopt;

  const std::string log = step.log_file.empty() ? "" : read_if_present(step.log_file).value_or("");
  for (const std::string_view line : lines(log)) diagnoser.add_line(line);
  Problem problem{
      .message = outcome.timed_out
                     ? fmt("{} exceeded its timeout of {:.0f} s", step.name,
                           command.timeout.value_or(outcome.wall).count())
                     : fmt("{} exited with {}", step.name, platform::status_text(outcome.status))};
  if (const Diagnosis* diagnosis = diagnoser.get_diagnosis()) {
    problem.hint = diagnosis->hint;
    problem.exit = diagnosis->exit;
  } else if (outcome.status == 137 && !outcome.timed_out) {
    problem.hint = kMemoryHint;
  }
  return problem;
}

}  // namespace cukiln::job
