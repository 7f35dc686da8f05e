// What a machine must have for a job, for `cukiln doctor`. Nothing here installs anything.
#pragma once
#include <map>
#include <optional>
#include <vector>

#include "runner/results.h"
#include "toolkit/toolkit.h"

namespace cukiln::cli {

struct Program {
  Strings names;  ///< Any one will do.
  std::string_view use;
  std::string_view cure;
  bool from_conda = false;  ///< A build installs it, if it can.

  [[nodiscard]] std::optional<fs::path> find() const;
  /// Whether it is here, or a build can install it.
  [[nodiscard]] bool is_at_hand() const;
};

extern const Program kCompiler;
std::vector<const Program*> programs();

struct Obstacle {
  std::string reason;
  std::string cure;
};

/// By id, for each job that is to run and that this machine cannot do.
std::map<std::string, Obstacle> find_obstacles(const config::Config& config, const plan::Plan& plan,
                                               const std::vector<toolkit::Toolkit>& toolkits,
                                               const runner::Gpus& gpus);

}  // namespace cukiln::cli
