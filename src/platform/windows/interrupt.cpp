#include "platform/interrupt.h"

#include <atomic>
#include <csignal>
#include <cstdlib>

#include "platform/link.h"
#include "platform/windows/win32.h"

namespace cukiln::platform {
namespace {

std::atomic<int> received = 0;
HANDLE event = nullptr;

void note(int signal) {
  received = signal;
  SetEvent(event);
}

BOOL WINAPI on_console_event(DWORD kind) {
  note(kind == CTRL_C_EVENT ? SIGINT : SIGTERM);
  // When the console closes, Windows ends the process as soon as this returns.
  if (kind != CTRL_C_EVENT && kind != CTRL_BREAK_EVENT) Sleep(INFINITE);
  return TRUE;
}

}  // namespace

void catch_interrupts() {
  if (event != nullptr) return;
  event = CreateEventW(nullptr, TRUE, FALSE, nullptr);
  SetConsoleCtrlHandler(on_console_event, TRUE);
}

bool is_interrupted() { return received != 0; }

void throw_if_interrupted() {
  if (received != 0) throw Interrupted{received};
}

void pause_for(std::chrono::milliseconds time) {
  if (event != nullptr) {
    WaitForSingleObject(event, time.count());
  } else {
    Sleep(time.count());
  }
  throw_if_interrupted();
}

int interrupt_descriptor() { return event != nullptr ? HandleToLong(event) : -1; }

void interrupt_self() { note(SIGTERM); }

void die_by(int /*signal*/) { std::_Exit(static_cast<int>(STATUS_CONTROL_C_EXIT)); }

}  // namespace cukiln::platform
