// Linked into the Arm tests. Under qemu every other program is still for x86-64, and the tests that
// this misleads say that they were skipped.
#include <gtest/gtest.h>

#include <string>
#include <utility>

namespace {

/// By the start of a test's name.
constexpr std::pair<const char*, const char*> kReasons[] = {
    {"Cargo.", "cargo builds for x86-64"},
    {"Examples.", "the examples plan for linux-64"},
    {"StandIns.", "its config plans for linux-64"},
    {"Msvc.", "it drives wine"},
    {"Gpu.WorkIsSeenFromPythonToo", "an x86-64 Python cannot load the Arm driver"},
    {"Redist.FindsVersionsAndComponents", "the test's mirror lacks these Arm archives"},
    {"Redist.InstallsATool", "the test's mirror lacks these Arm archives"},
    {"Redist.RetriesResumes", "the test's mirror lacks these Arm archives"},
    {"Redist.TheLockPins", "the test's mirror lacks these Arm archives"},
    {"Redist.ToolkitsTravel", "the test's mirror lacks these Arm archives"},
};

class Skipper : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo& test) override {
    const std::string name = std::string(test.test_suite_name()) + "." + test.name();
    for (const auto& [start, reason] : kReasons) {
      if (name.starts_with(start)) GTEST_SKIP() << "not under qemu: " << reason;
    }
  }
};

const bool kListening = (testing::UnitTest::GetInstance()->listeners().Append(new Skipper), true);

}  // namespace
