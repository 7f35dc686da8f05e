#include "toolkit/lock_file.h"

#include <algorithm>
#include <atomic>

#include "platform/console.h"
#include "platform/file_lock.h"
#include "toolkit/provide.h"

namespace cukiln::toolkit {
namespace {

fs::path get_pending_path(const fs::path& project) { return project / ".cukiln/pending.lock"; }

bool has_lock(const fs::path& project) {
  return fs::exists(fs::symlink_status(project / kLockName));
}

/// Not a lock of the store, which may be read-only, or another one for each process.
platform::FileLock acquire_write_lock(const fs::path& project) {
  update_file(project / ".cukiln/.gitignore", "*\n");
  return platform::FileLock::acquire(project / ".cukiln/pinning");
}

std::string format_with_pin(std::vector<Pin> pins, const Pin& pin) {
  std::erase_if(pins, [&](const Pin& other) { return get_pin_key(other) == get_pin_key(pin); });
  pins.push_back(pin);
  return format_pins(std::move(pins));
}

}  // namespace

std::vector<Pin> read_lock(const fs::path& project) {
  if (project.empty() || !has_lock(project)) return {};
  return parse_pins(read_file(project / kLockName), std::string(kLockName));
}

std::vector<Pin> read_pending_pins(const fs::path& project) {
  if (project.empty()) return {};
  try {
    return parse_pins(read_if_present(get_pending_path(project)).value_or(""), "pending.lock");
  } catch (const Error&) {
    return {};
  }
}

std::vector<Pin> read_all_pins(const fs::path& project) {
  std::vector<Pin> pins = read_lock(project);
  for (Pin& pin : read_pending_pins(project)) {
    if (!std::ranges::contains(pins, pin.spec, &Pin::spec)) pins.push_back(std::move(pin));
  }
  return pins;
}

void write_lock(const fs::path& project, std::vector<Pin> pins) {
  update_file(project / kLockName, format_pins(std::move(pins)));
  fs::remove(get_pending_path(project));
}

void record_new_pin(const Pin& pin, const Request& request) {
  const fs::path& project = request.project;
  if (project.empty() || request.new_pins == NewPins::kDiscard) return;
  const platform::FileLock writing = acquire_write_lock(project);
  if (request.new_pins == NewPins::kLock) {
    return update_file(project / kLockName, format_with_pin(read_lock(project), pin));
  }
  update_file(get_pending_path(project), format_with_pin(read_pending_pins(project), pin));
  static std::atomic<bool> is_reported = false;
  if (has_lock(project) && !is_reported.exchange(true)) {
    console::status("Note",
                    fmt("{} does not pin {}: `cukiln toolkit lock` adds the missing pins",
                        kLockName, pin.spec.title()),
                    console::Tone::kWarning);
  }
}

void create_missing_lock(const fs::path& project) {
  if (has_lock(project) || !fs::exists(get_pending_path(project))) return;
  const platform::FileLock writing = acquire_write_lock(project);
  std::vector<Pin> pins = read_pending_pins(project);
  if (pins.empty() || has_lock(project)) return;
  try {
    write_lock(project, std::move(pins));
    console::status("Created", fmt("{}: commit it", kLockName));
  } catch (const std::exception& error) {
    // The jobs have their results, also in a read-only checkout.
    console::status("Warning", error.what(), console::Tone::kWarning);
  }
}

bool is_tool_pinned(const std::string& tool, const Request& context) {
  return pinned(tool_spec(tool, context), context).has_value();
}

}  // namespace cukiln::toolkit
