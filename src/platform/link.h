// Byte streams between processes, for talking to a program while it runs.
#pragma once
#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "base/text.h"
#include "platform/descriptor.h"

namespace cukiln::platform {

struct Link {
  /// Both ends of a new pipe.
  static Link pipe();
  /// This process's stdin and stdout.
  static Link standard();

  /// Appends what has arrived. False at the end, or if nothing came within `patience`.
  bool read(std::string& into, std::optional<std::chrono::milliseconds> patience = {}) const;
  /// False if nobody reads any more.
  [[nodiscard]] bool write(std::string_view bytes) const;

  Descriptor reader;
  Descriptor writer;
};

/// Makes every wait in every thread throw Interrupted, as a signal from outside would.
void interrupt_self();
/// Runs a short command to its end even after an interrupt, for undoing what this process began.
bool run_to_clean_up(const Strings& argv);

}  // namespace cukiln::platform
