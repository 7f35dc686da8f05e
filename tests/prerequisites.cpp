// Linked into the native tests. A test whose Debian package is missing is skipped with the reason,
// unless it runs as root: `./dev test` then installs the package, so its absence is a failure.
#include <gtest/gtest.h>
#include <unistd.h>

#include <string>
#include <string_view>

namespace {

struct Prerequisite {
  std::string_view test_name_part;
  const char* package;
  const char* file;
};

constexpr Prerequisite kPrerequisites[] = {
    {"Boost", "libboost-test-dev", "/usr/include/boost/test/unit_test.hpp"},
    {"Cargo.TheExample", "librust-cmake-dev", "/usr/share/doc/librust-cmake-dev"},
    {"Catch2Cases.", "catch2", "/usr/include/catch2"},
    {"Doctest", "doctest-dev", "/usr/include/doctest/doctest.h"},
    {"HostCache.", "clang", "/usr/bin/clang++"},
    {"Msvc.", "clang", "/usr/bin/clang++"},
    {"Msvc.", "wine", "/usr/bin/wine"},
    {"Pytest.", "python3-pytest", "/usr/lib/python3/dist-packages/pytest"},
    {"Pytest.IsFollowed", "python3-pytest-xdist", "/usr/lib/python3/dist-packages/xdist"},
    {"PythonEnvironment.", "python3-venv", "/usr/share/python-wheels"},
    {"PythonRunner.", "python3-pytest", "/usr/lib/python3/dist-packages/pytest"},
    {"RustCases.", "rustc", "/usr/bin/rustc"},
    {"Schema.Agrees", "python3-jsonschema", "/usr/lib/python3/dist-packages/jsonschema"},
    {"Slurm.", "munge", "/usr/sbin/munged"},
    {"Slurm.", "slurm-wlm", "/usr/sbin/slurmctld"},
    {"Ssh.", "openssh-server", "/usr/sbin/sshd"},
    {"WebDav", "nginx-light", "/usr/sbin/nginx"},
};

class PrerequisiteChecker : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo& test) override {
    const std::string name = std::string(test.test_suite_name()) + "." + test.name();
    for (const auto& [test_name_part, package, file] : kPrerequisites) {
      if (!name.contains(test_name_part) || access(file, F_OK) == 0) continue;
      ASSERT_NE(geteuid(), 0U) << file << " is missing; `./dev test` installs " << package;
      GTEST_SKIP() << "it needs the Debian package " << package << ", and only root can install it";
    }
  }
};

const bool kIsRegistered =
    (testing::UnitTest::GetInstance()->listeners().Append(new PrerequisiteChecker), true);

}  // namespace
