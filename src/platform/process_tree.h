// Ending processes together with all that they started.
#pragma once
#include <vector>

namespace cukiln::platform {

/// `root`, then its running descendants. Linux only, as is the next.
std::vector<int> tree_of(int root);
/// Signals `root` and its descendants, in whatever process group or session they are.
void signal_tree(int root, int signal);
/// Makes orphans of this process's children its own, so that kill_descendants finds them, and
/// reaps each when it exits.
void adopt_orphans();
void kill_descendants();
/// Returns identifiers of the running processes that finished commands have left behind.
std::vector<int> list_orphans();
/// Kills those processes with their descendants, except `excluded`, which is from list_orphans.
void kill_orphans(const std::vector<int>& excluded);

/// Kills, at its destruction, the processes that commands left behind during its lifetime.
class OrphanGuard {
 public:
  OrphanGuard() = default;
  OrphanGuard(const OrphanGuard&) = delete;
  OrphanGuard& operator=(const OrphanGuard&) = delete;
  ~OrphanGuard() { kill_orphans(earlier_orphans_); }

 private:
  std::vector<int> earlier_orphans_ = list_orphans();
};

}  // namespace cukiln::platform
