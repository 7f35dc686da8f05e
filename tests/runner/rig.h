// An unpacked bundle made by hand, and `cukiln test` run on it.
#pragma once
#include "bundle/manifest.h"
#include "runner/results.h"
#include "support/actor.h"

namespace cukiln::testing {

/// One of tests/runner/programs, compiled once for all tests.
fs::path program(const std::string& source);

/// How a program that aborts is named in `forgive`.
inline const std::string kAbort = kWindows ? "exit = 0xC0000409" : "signal = 'SIGABRT'";

class Rig : public Sandbox {
 public:
  /// `settings` is the inside of the [test.unit] table. The job needs no GPU until `fit_gpus`.
  explicit Rig(const std::string& settings = "");

  void configure(const std::string& settings);
  void fit_gpus(int count);
  /// Puts a file in the bundle's copy of the project.
  void add_file(const std::string& name, std::string_view content);
  void add_program(const std::string& name, std::string_view content);
  void add_test(const std::string& name, const Strings& argv, Json properties = Json::object());
  /// Adds programs/cases.cc, with a test for each case as gtest_discover_tests does, or as one
  /// test.
  void add_cases(const std::string& actions, bool discovered = true,
                 const std::string& name = "cases");

  /// Runs `cukiln test`, and loads `result` and `log`.
  platform::Outcome test(const Strings& arguments = {});
  /// Each case as "NAME:STATUS", with flags such as "+flaky".
  [[nodiscard]] std::string verdicts() const;
  [[nodiscard]] std::size_t process_count() const;
  [[nodiscard]] fs::path project() const { return dir() / "bundle" / "project"; }

  bundle::Manifest manifest;
  runner::JobResult result;
  /// A row for each case of programs/cases.cc that began: process, name, visible GPUs, queues.
  std::vector<Strings> log;

 private:
  bool has_gpus_ = false;
};

}  // namespace cukiln::testing
