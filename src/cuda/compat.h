// Whether GPU code will run on a given GPU and driver.
#pragma once
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "cuda/fatbin.h"
#include "cuda/version.h"

namespace cukiln::cuda {

struct Driver {
  int branch = 0;  ///< 580 for 580.65.06.

  /// From "580", "r580" or "580.65.06".
  static std::optional<Driver> parse(std::string_view text);
};

struct Machine {
  Arch gpu;
  std::optional<Driver> driver;  ///< If it is not known, it is taken to be new enough.
};

struct Verdict {
  enum class Kind { kMachineCode, kJit, kFails };  ///< From best to worst.

  Kind kind = Kind::kMachineCode;
  std::string reason;   ///< Which image is used, or why none can be.
  std::string cure;     ///< Empty for machine code.
  bool unused = false;  ///< The fatbin is never loaded on that GPU, so it does no harm.

  [[nodiscard]] bool runs() const { return kind != Kind::kFails; }
};

Verdict judge(const Fatbin& fatbin, const Machine& machine);
/// For each of a file's fatbins: the inputs and the output of a device link count together.
std::vector<Verdict> judge_each(std::span<const Fatbin> fatbins, const Machine& machine);
/// The worst verdict among a file's fatbins, since each is loaded by itself. A file with none runs.
Verdict judge(std::span<const Fatbin> fatbins, const Machine& machine);
/// Whether the runtime of a CUDA version starts on a driver at all.
Verdict judge_runtime(const Version& cuda, Driver driver);
/// What `archs` built by a CUDA version will do, before anything is built.
Verdict judge_targets(const Strings& archs, const std::optional<Version>& cuda,
                      const Machine& machine);

}  // namespace cukiln::cuda
