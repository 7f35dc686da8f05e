#include "platform/interrupt.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <atomic>
#include <csignal>

namespace cukiln::platform {
namespace {

std::atomic<int> received = 0;
int event = -1;

void note_signal(int signal) {
  received = signal;
  eventfd_write(event, 1);
}

}  // namespace

void catch_interrupts() {
  if (event >= 0) return;
  event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // nohup asks for SIGHUP to stay ignored.
    if (std::signal(signal, note_signal) == SIG_IGN && signal == SIGHUP)
      std::signal(signal, SIG_IGN);
  }
}

bool is_interrupted() { return received != 0; }

void throw_if_interrupted() {
  if (received != 0) throw Interrupted{received};
}

void pause_for(std::chrono::milliseconds time) {
  pollfd watch{.fd = event, .events = POLLIN};
  poll(&watch, 1, static_cast<int>(time.count()));
  throw_if_interrupted();
}

int interrupt_descriptor() { return event; }

void die_by(int signal) {
  std::signal(signal, SIG_DFL);
  std::raise(signal);
  _exit(128 + signal);
}

}  // namespace cukiln::platform
