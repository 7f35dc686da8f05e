// A scratch project with a cukiln home of its own, for tests that run the real executable.
#pragma once
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <ostream>

#include "base/files.h"
#include "platform/process.h"

namespace cukiln::platform {
std::ostream& operator<<(std::ostream& stream, const Outcome& outcome);
}  // namespace cukiln::platform

namespace cukiln::testing {

using ::testing::HasSubstr;
using ::testing::Not;

/// build/cukiln.
fs::path executable();
/// The checkout.
fs::path source_dir();

class Sandbox {
 public:
  Sandbox();

  /// The project folder, where commands run.
  [[nodiscard]] fs::path dir() const { return root_.path() / "project"; }
  [[nodiscard]] fs::path home() const { return root_.path() / "home"; }
  /// Makes the file's folders too.
  void write(const fs::path& relative, std::string_view content) const;
  void write_script(const fs::path& relative, std::string_view content) const;
  [[nodiscard]] std::string read(const fs::path& relative) const;

  platform::Outcome run(const Strings& argv) const;
  platform::Outcome cukiln(Strings arguments) const;

  /// This process's environment, less what would steer cukiln or nvcc.
  platform::Environment env;

 private:
  TempDir root_;
};

}  // namespace cukiln::testing
