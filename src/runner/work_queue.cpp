#include "runner/work_queue.h"

#include <bit>
#include <utility>

namespace cukiln::runner {
namespace {

std::string needs_of(const Work& work, const Properties& properties) {
  std::string needs =
      fmt("{} {} {} {} {}", work.whole_gpu, std::bit_width(work.memory >> 30),
          properties.run_serial, properties.processors, join(properties.locks, "\n"));
  for (const ResourceGroup& group : properties.resource_groups) {
    for (const ResourceNeed& need : group) needs += fmt(" {}:{}", need.type, need.slots);
  }
  return needs;
}

}  // namespace

void WorkQueue::push_front(Work work) { place({.work = std::move(work), .rank = ++last_rank_}); }

void WorkQueue::place(Entry entry) {
  const Test& test = tests_[tests_[entry.work.tests.front()].lead];
  while (entry.met < test.after.size() && settled_[test.after[entry.met]]) ++entry.met;
  if (entry.met < test.after.size()) {
    const std::size_t awaited = test.after[entry.met];
    blocked_.emplace(awaited, std::move(entry));
    return;
  }
  Lane& lane = lanes_[needs_of(entry.work, test.properties)];
  if (!lane.empty()) heads_.erase(lane.begin()->first);
  lane.emplace(entry.rank, std::move(entry.work));
  heads_[lane.begin()->first] = &lane;
}

void WorkQueue::mark_settled(std::size_t test) {
  settled_[test] = true;
  while (auto freed = blocked_.extract(test)) place(std::move(freed.mapped()));
}

std::optional<Work> WorkQueue::take(const std::function<bool(const Work&)>& accepts) {
  for (auto head = heads_.begin(); head != heads_.end(); ++head) {
    Lane& lane = *head->second;
    if (!accepts(lane.begin()->second)) continue;
    heads_.erase(head);
    Work work = std::move(lane.begin()->second);
    lane.erase(lane.begin());
    if (!lane.empty()) heads_[lane.begin()->first] = &lane;
    return work;
  }
  return std::nullopt;
}

std::vector<Work> WorkQueue::take_blocked() {
  std::vector<Work> all;
  for (auto& [awaited, entry] : std::exchange(blocked_, {})) all.push_back(std::move(entry.work));
  return all;
}

}  // namespace cukiln::runner
