// The process between cukiln and a command that has a process group of its own.
//
// The supervisor is a subreaper, so everything that the command starts stays its descendant, even
// after a double fork and setsid. It reaps them, and terminates them all on request or when cukiln
// dies, by SIGKILL too. When the command exits by itself, the supervisor exits as well, and any
// remaining daemon passes to cukiln.
#pragma once
#include <sys/types.h>

#include <chrono>

namespace cukiln::platform {

/// The time between SIGTERM and SIGKILL.
inline constexpr std::chrono::milliseconds kTerminationTimeout{2000};

/// Turns the caller, a newly forked child of `parent`, into a supervisor, which never returns and
/// writes the command's wait status to `status_descriptor`. Returns true in the command's process,
/// or false with errno set if that cannot be created.
bool fork_under_supervisor(pid_t parent, int status_descriptor);
/// Makes a supervisor terminate its descendants and exit.
void request_termination(pid_t supervisor);

}  // namespace cukiln::platform
