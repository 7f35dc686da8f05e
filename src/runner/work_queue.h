// Work that waits for its turn, kept so that finding the next does not mean looking at it all.
#pragma once
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "runner/work.h"

namespace cukiln::runner {

/// Not safe for threads.
class WorkQueue {
 public:
  explicit WorkQueue(const Tests& tests) : tests_(tests), settled_(tests.size()) {}

  /// Puts work ahead of all other.
  void push_front(Work work);
  /// Frees the work that waited only for this test.
  void mark_settled(std::size_t test);
  /// The first work whose dependencies have settled and that `accepts`. Of work that needs the same
  /// resources, only the first is offered.
  std::optional<Work> take(const std::function<bool(const Work&)>& accepts);
  /// The work whose dependencies have not settled.
  std::vector<Work> take_blocked();

 private:
  struct Entry {
    Work work;
    std::size_t rank = 0;  ///< The highest is first.
    std::size_t met = 0;   ///< How many of its dependencies are known to have settled.
  };
  using Lane = std::map<std::size_t, Work, std::greater<>>;

  void place(Entry entry);

  const Tests& tests_;
  std::vector<bool> settled_;
  std::size_t last_rank_ = 0;
  std::multimap<std::size_t, Entry> blocked_;           ///< By the test that it waits for.
  std::map<std::string, Lane> lanes_;                   ///< By what their work needs.
  std::map<std::size_t, Lane*, std::greater<>> heads_;  ///< By the rank of their first work.
};

}  // namespace cukiln::runner
