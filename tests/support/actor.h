// For tests that run on every system: tests/platform/helpers/actor.cpp in place of a shell.
#pragma once
#include <thread>

#include "support/sandbox.h"

/// Skips the test on Windows. `what` is the part of Linux that it needs.
#define SKIP_ON_WINDOWS(what) \
  if (kWindows) GTEST_SKIP() << "it needs Linux, for " << (what)
/// Skips the test unless PATH has the program. Root on Linux can install any but a Windows program,
/// so there the test fails instead.
#define SKIP_WITHOUT(program)                                                                     \
  if (!platform::find_program(program)) {                                                         \
    ASSERT_FALSE(can_install(program)) << (program) << " is not on PATH; ./dev test installs it"; \
    GTEST_SKIP() << "it needs " << (program) << " on PATH";                                       \
  }

namespace cukiln::testing {

inline bool can_install(const std::string& program) {
  return platform::host_platform() == "linux-64" && !program.ends_with(".exe") &&
         read_file("/proc/self/status").contains("\nUid:\t0\t");
}

inline fs::path helper(const std::string& name) {
  return executable().parent_path() / "tests/helpers" / platform::exe(name);
}

inline Strings actor(Strings words, const Strings& more = {}) {
  words.insert(words.begin(), helper("actor"));
  words.append_range(more);
  return words;
}

/// What `actor arguments ...` was given.
inline Strings arguments_of(const platform::Outcome& outcome) {
  Strings words = split(outcome.out, '\0');
  if (!words.empty()) words.pop_back();
  return words;
}

/// Whether the daemon of `actor spawn FILE` lives.
inline bool still_beats(const fs::path& file) {
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  const auto before = fs::file_size(file);
  for (int tries = 0; tries < 10 && fs::file_size(file) == before; ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  return fs::file_size(file) != before;
}

inline bool under_wine() { return kWindows && !platform::variable("WINELOADER").empty(); }

}  // namespace cukiln::testing
