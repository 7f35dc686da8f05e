// Ctrl-C, SIGTERM and SIGHUP, turned into an exception so that children end and files are removed.
#pragma once
#include <chrono>

namespace cukiln::platform {

/// Not a std::exception, so that handlers for ordinary failures let it through.
struct Interrupted {
  int signal;
};

/// From now on the signals are noted, and each wait in `platform` throws Interrupted.
void catch_interrupts();
bool is_interrupted();
/// For long loops that start no process.
void throw_if_interrupted();
void pause_for(std::chrono::milliseconds time);
/// Becomes readable or signalled at an interrupt, and stays so. Negative before catch_interrupts.
int interrupt_descriptor();
/// Ends this process by the signal, as whoever sent it expects.
[[noreturn]] void die_by(int signal);

}  // namespace cukiln::platform
