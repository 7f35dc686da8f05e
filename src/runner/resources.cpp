#include "runner/resources.h"

#include <algorithm>
#include <ranges>

#include "base/json.h"

namespace cukiln::runner {
namespace {

constexpr std::uint64_t kContextMemory = std::uint64_t{600} << 20;

std::size_t cores_for(const Properties& properties, std::size_t jobs) {
  return properties.run_serial ? jobs : std::min(properties.processors, jobs);
}

void extend(std::string& list, const char* separator, const std::string& item) {
  list += (list.empty() ? "" : separator) + item;
}

}  // namespace

Resources::Resources(std::size_t jobs, const std::vector<Device>& devices,
                     const std::optional<std::string>& visible, const Tests& tests)
    : jobs_(jobs) {
  int most_slots = 1;
  for (const Test& test : tests) {
    for (const ResourceNeed& need : test.properties.resource_groups | std::views::join) {
      if (need.type == "gpus") most_slots = std::max(most_slots, need.slots);
    }
  }
  const Strings ids = split(visible.value_or(""), ',');
  // The job's `env` may allow fewer GPUs than were probed.
  const std::size_t count =
      visible ? std::min(devices.size(), std::max<std::size_t>(ids.size(), 1)) : devices.size();
  for (std::size_t i = 0; i < count; ++i) {
    gpus_.push_back({.device = devices[i], .id = i < ids.size() ? ids[i] : std::to_string(i)});
    pools_["gpus"].push_back({.id = std::to_string(i), .slots = most_slots});
  }
}

void Resources::read_specification(const fs::path& file) {
  const Json document = read_json(file);
  Pools pools;
  for (const auto& [type, units] : document.at("local").at(0).items()) {
    for (const Json& unit : units) {
      pools[type].push_back({.id = unit.at("id"), .slots = unit.value("slots", 1)});
    }
  }
  pools_ = std::move(pools);
  specified_ = true;
}

bool Resources::allocate(const Properties& properties, Pools& pools, Claim& claim) const {
  const auto& groups = properties.resource_groups;
  // Like CTest with no specification, leave a test to itself if it asks for what is not known here.
  const auto known = [&](const ResourceNeed& need) { return pools.contains(need.type); };
  if (!std::ranges::all_of(groups | std::views::join, known)) return !specified_;
  if (groups.empty()) return true;

  std::vector<std::pair<std::size_t, ResourceNeed>> needs;
  for (std::size_t group = 0; group < groups.size(); ++group) {
    for (const ResourceNeed& need : groups[group]) needs.emplace_back(group, need);
  }
  std::ranges::stable_sort(needs, std::greater{},
                           [](const auto& each) { return each.second.slots; });
  claim.env["CTEST_RESOURCE_GROUP_COUNT"] = std::to_string(groups.size());
  for (const auto& [group, need] : needs) {
    std::vector<Unit>& units = pools.at(need.type);
    const auto unit = std::ranges::max_element(
        units, {}, [](const Unit& each) { return each.slots - each.used; });
    if (unit == units.end() || unit->slots - unit->used < need.slots) return false;
    unit->used += need.slots;
    claim.slots.emplace_back(need.type, unit - units.begin(), need.slots);
    const auto ordinal = parse_number<std::size_t>(unit->id);
    if (need.type == "gpus" && !claim.gpu && ordinal && *ordinal < gpus_.size())
      claim.gpu = ordinal;

    const std::string prefix = fmt("CTEST_RESOURCE_GROUP_{}", group);
    std::string name = prefix + "_" + need.type;
    std::ranges::transform(name, name.begin(),
                           [](unsigned char letter) { return std::toupper(letter); });
    if (!claim.env.contains(name)) extend(claim.env[prefix], ",", need.type);
    extend(claim.env[name], ";", fmt("id:{},slots:{}", unit->id, need.slots));
  }
  return true;
}

bool Resources::could_fit(const Properties& properties) const {
  if (properties.resource_groups.empty()) return true;
  Pools idle = pools_;
  for (Unit& unit : idle | std::views::values | std::views::join) unit.used = 0;
  Claim unused;
  return allocate(properties, idle, unused);
}

bool Resources::place(const Demand& demand, Claim& claim) const {
  if (gpus_.empty()) return true;
  claim.memory = demand.memory + kContextMemory;
  const auto has_room = [&](const Gpu& gpu) {
    return gpu.running == 0 || (!demand.whole_gpu && !gpu.taken_whole && !gpu.device.exclusive &&
                                gpu.memory + claim.memory <= gpu.device.free_memory);
  };
  if (claim.gpu) return has_room(gpus_[*claim.gpu]);
  for (std::size_t i = 0; i < gpus_.size(); ++i) {
    if (has_room(gpus_[i]) && (!claim.gpu || gpus_[i].running < gpus_[*claim.gpu].running))
      claim.gpu = i;
  }
  if (!claim.gpu || gpus_.size() == 1) return claim.gpu.has_value();
  // The test's GPU becomes device 0. The others stay visible, for tests that need several.
  for (std::size_t i = 0; i < gpus_.size(); ++i) {
    extend(claim.env["CUDA_VISIBLE_DEVICES"], ",", gpus_[(*claim.gpu + i) % gpus_.size()].id);
  }
  return true;
}

std::optional<Claim> Resources::claim(const Demand& demand) {
  const Properties& properties = demand.properties;
  const std::size_t cores = cores_for(properties, jobs_);
  const auto is_held = [&](const std::string& lock) { return locks_.contains(lock); };
  if (cores_used_ + cores > jobs_ || std::ranges::any_of(properties.locks, is_held)) return {};
  Claim claim;
  Pools pools = pools_;
  if (!allocate(properties, pools, claim) || !place(demand, claim)) return {};

  pools_ = std::move(pools);
  cores_used_ += cores;
  locks_.insert_range(properties.locks);
  if (claim.gpu) {
    Gpu& gpu = gpus_[*claim.gpu];
    ++gpu.starts;
    if (gpu.running++ == 0) claim.sole_start = gpu.starts;
    gpu.memory += claim.memory;
    gpu.taken_whole = demand.whole_gpu;
  }
  return claim;
}

void Resources::release(const Demand& demand, const Claim& claim) {
  cores_used_ -= cores_for(demand.properties, jobs_);
  for (const std::string& lock : demand.properties.locks) locks_.erase(lock);
  for (const Claim::Slots& slots : claim.slots)
    pools_.at(slots.type).at(slots.unit).used -= slots.count;
  if (!claim.gpu) return;
  Gpu& gpu = gpus_[*claim.gpu];
  --gpu.running;
  gpu.memory -= claim.memory;
  gpu.taken_whole = false;
}

bool Resources::was_shared(const Claim& claim) const {
  return claim.gpu && claim.sole_start != gpus_[*claim.gpu].starts;
}

}  // namespace cukiln::runner
