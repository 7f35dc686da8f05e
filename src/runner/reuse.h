// `reuse = true`: records of clean passes, under a key of all that a test depends on.
#pragma once
#include "runner/work.h"
#include "store/store.h"

namespace cukiln::runner {

class Reuse {
 public:
  Reuse(const Session& session, const Tests& tests);

  /// The passes recorded on the session's GPU model and driver.
  [[nodiscard]] std::vector<Settled> find() const;
  /// Every test's pass on the GPU and driver that the config gives for the job's runner, with that
  /// GPU in `gpus`; or none, if any is missing. Touches no GPU.
  [[nodiscard]] std::vector<Settled> find_all_for_runner(Gpus& gpus) const;
  void record(const std::vector<Settled>& results) const;

 private:
  struct Key {
    Digest bundled;  ///< What the bundle and the config determine.
    Digest local;    ///< What this machine adds: variables, tools and programs.
    bool portable;   ///< Nothing but variables, so another machine can tell that it is unchanged.
  };
  using Accept = std::function<bool(const Key&, const Gpus& recorded, const Digest& local)>;

  [[nodiscard]] std::vector<Settled> look_up(const std::string& machine, const Accept& accept,
                                             Gpus& gpus) const;

  const Session& session_;
  const Tests& tests_;
  store::Store store_;
  std::vector<Key> keys_;
};

}  // namespace cukiln::runner
