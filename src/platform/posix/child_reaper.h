// Tells the children that this process created from the orphans that it adopted. A thread that
// adopt_orphans starts reaps the orphans, and leaves each created child to its creator.
#pragma once
#include <sys/resource.h>
#include <sys/types.h>

#include <functional>

namespace cukiln::platform {

/// Calls `spawn`, which returns as fork does, and reserves the child for reap_child. Every child
/// must be created in this way.
pid_t create_child(const std::function<pid_t()>& spawn);
/// Waits for a child of create_child and returns its wait status. `usage` may be null.
int reap_child(pid_t pid, rusage* usage = nullptr);
bool is_created_child(pid_t pid);

}  // namespace cukiln::platform
