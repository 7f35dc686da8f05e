#include "platform/process_tree.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <functional>
#include <map>
#include <thread>
#include <vector>

#include "base/files.h"
#include "base/text.h"
#include "platform/descriptor.h"
#include "platform/posix/child_reaper.h"

namespace cukiln::platform {
namespace {

/// The parent of a running process; nothing for a zombie or one that has gone. It throws no
/// exception for those, since unwinding takes a lock, which is unsafe in a forked supervisor.
std::optional<int> parent_of(const fs::path& process) {
  const Descriptor file(open((process / "stat").c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 256> buffer;
  const ssize_t size = read(file.get(), buffer.data(), buffer.size());
  const std::string_view stat(buffer.data(), std::max<ssize_t>(size, 0));
  const Strings fields = split(stat.substr(stat.rfind(')') + 1), ' ');
  if (fields.size() < 3 || fields[1] == "Z") return std::nullopt;
  return parse_number<int>(fields[2]);
}

/// The running processes, by their parents.
std::multimap<int, int> list_children_by_parent() {
  std::multimap<int, int> children;
  std::error_code unmounted;
  for (const auto& entry : fs::directory_iterator("/proc", unmounted)) {
    const fs::path& process = entry.path();
    const auto pid = parse_number<int>(process.filename().string());
    if (const auto parent = pid ? parent_of(process) : std::nullopt)
      children.emplace(*parent, *pid);
  }
  return children;
}

/// Sends SIGKILL to what `list_processes` returns until that is empty, since a process may fork
/// between the listing and its signal.
void kill_until_gone(const std::function<std::vector<int>()>& list_processes) {
  for (int round = 0; round < 100; ++round) {
    const std::vector<int> processes = list_processes();
    if (processes.empty()) return;
    for (const int pid : processes) kill(pid, SIGKILL);
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

}  // namespace

std::vector<int> tree_of(int root) {
  std::multimap<int, int> children = list_children_by_parent();
  std::vector<int> tree{root};
  for (std::size_t i = 0; i < tree.size(); ++i) {
    while (auto child = children.extract(tree[i])) tree.push_back(child.mapped());
  }
  return tree;
}

void signal_tree(int root, int signal) {
  for (const int pid : tree_of(root)) kill(pid, signal);
}

void kill_descendants() {
  kill_until_gone([] {
    std::vector<int> tree = tree_of(getpid());
    tree.erase(tree.begin());
    return tree;
  });
}

std::vector<int> list_orphans() {
  const std::multimap<int, int> children = list_children_by_parent();
  std::vector<int> orphans;
  for (auto [entry, end] = children.equal_range(getpid()); entry != end; ++entry) {
    if (!is_created_child(entry->second)) orphans.push_back(entry->second);
  }
  return orphans;
}

void kill_orphans(const std::vector<int>& excluded) {
  // The children of a killed orphan become orphans, and are found in the next round.
  kill_until_gone([&] {
    std::vector<int> orphans = list_orphans();
    std::erase_if(orphans, [&](int pid) { return std::ranges::contains(excluded, pid); });
    return orphans;
  });
}

}  // namespace cukiln::platform
