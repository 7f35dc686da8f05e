// What tests hold while they run: cores, GPUs and their memory, locks and CTest's resources.
#pragma once
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "runner/test.h"

namespace cukiln::runner {

struct Demand {
  const Properties& properties;
  std::uint64_t memory = 0;  ///< Of the GPU, beyond a context.
  bool whole_gpu = false;
};

struct Claim {
  struct Slots {
    std::string type;
    std::size_t unit;
    int count;
  };
  platform::Environment env;  ///< Tells the test what it was given.
  std::optional<std::size_t> gpu;
  std::uint64_t memory = 0;
  std::vector<Slots> slots;
  std::optional<std::size_t> sole_start;  ///< The GPU's count of starts, if it was idle.
};

/// Not safe for threads.
class Resources {
 public:
  /// `visible` is CUDA_VISIBLE_DEVICES. Each GPU is a resource of type `gpus`, with as many slots
  /// as the most that one of `tests` asks for.
  Resources(std::size_t jobs, const std::vector<Device>& devices,
            const std::optional<std::string>& visible, const Tests& tests);

  /// Replaces the resources by those of a CTest resource specification file.
  void read_specification(const fs::path& file);
  [[nodiscard]] bool has_specification() const { return specified_; }
  /// Whether the test's resource groups would fit if nothing else ran.
  [[nodiscard]] bool could_fit(const Properties& properties) const;

  std::optional<Claim> claim(const Demand& demand);
  void release(const Demand& demand, const Claim& claim);
  /// Whether another test has used the claim's GPU since it was made.
  [[nodiscard]] bool was_shared(const Claim& claim) const;
  /// How many claims there are on its GPU; 1 if it has none.
  [[nodiscard]] std::size_t users(const Claim& claim) const {
    return claim.gpu ? gpus_[*claim.gpu].running : 1;
  }

 private:
  struct Unit {
    std::string id;
    int slots = 0;
    int used = 0;
  };
  using Pools = std::map<std::string, std::vector<Unit>>;
  struct Gpu {
    Device device;
    std::string id;
    std::size_t running = 0;
    std::size_t starts = 0;
    std::uint64_t memory = 0;
    bool taken_whole = false;
  };

  [[nodiscard]] bool allocate(const Properties& properties, Pools& pools, Claim& claim) const;
  [[nodiscard]] bool place(const Demand& demand, Claim& claim) const;

  std::size_t jobs_;
  std::size_t cores_used_ = 0;
  std::set<std::string> locks_;
  std::vector<Gpu> gpus_;
  Pools pools_;
  bool specified_ = false;
};

}  // namespace cukiln::runner
