// Each way to install cukiln gives one that works away from the checkout.
#include "base/json.h"
#include "support/toolkits.h"

namespace cukiln::testing {
namespace {

class Install : public ::testing::Test, public Sandbox {
 protected:
  void SetUp() override {
    if (fs::path(CUKILN_BINARY_DIR) != source_dir() / "build") {
      GTEST_SKIP() << "installing is tested from the tree that ./dev build makes";
    }
    env["SOURCE"] = source_dir();
    env["CMAKE"] = CUKILN_CMAKE;
    env["PYTHON"] = fs::path(CUKILN_CMAKE).replace_filename("python");
    env["PYTHONDONTWRITEBYTECODE"] = "1";
  }

  std::string shell(const std::string& script) {
    return platform::output_of({.argv = {"bash", "-ec", script}, .env = env, .dir = dir()});
  }

  /// This machine's executable stands in for the other platforms'.
  void package(const std::string& folder, const std::string& platforms) {
    shell(fmt(R"("$PYTHON" "$SOURCE/tools/package.py" {} {}="$SOURCE/build/cukiln")", folder,
              platforms));
  }

  void pip_install(const std::string& arguments) {
    shell(R"("$PYTHON" -m venv --without-pip "my prefix"
      "$PYTHON" -m pip --python "my prefix/bin/python" install --no-index )" +
          arguments);
  }

  void expect_a_working_prefix() {
    EXPECT_EQ(read("my prefix/share/bash-completion/completions/cukiln.bash"),
              cukiln({"completions", "bash"}).out);
    EXPECT_EQ(read("my prefix/share/cukiln/cukiln.schema.json"), cukiln({"schema"}).out);
    fit_host_compiler(env);
    write("kernel.cu", "__global__ void kernel() {}\n");
    const std::string installed = dir() / "my prefix/bin/cukiln";
    for (int round = 0; round < 2; ++round) {
      const auto compiled = run({installed, nvcc(), "-c", "kernel.cu"});
      ASSERT_EQ(compiled.status, 0) << compiled;
    }
    EXPECT_EQ(Json::parse(run({installed, "cache", "stats", "--json"}).out).at("hits"), 1);
  }
};

TEST_F(Install, ByCMake) {
  shell(R"("$CMAKE" --install "$SOURCE/build" --prefix "$PWD/my prefix")");
  expect_a_working_prefix();
}

TEST_F(Install, ByPipFromTheSources) {
  pip_install(R"("$SOURCE")");
  expect_a_working_prefix();
}

TEST_F(Install, FromTheArchiveAndTheWheel) {
  package("dist", "{linux-64,linux-aarch64,win-64}");
  shell(
      R"(mkdir "my prefix"; tar -xf dist/cukiln-*-linux-64.tar.gz -C "my prefix" --strip-components=1)");
  expect_a_working_prefix();
  EXPECT_THAT(read("my prefix/share/licenses/cukiln/LICENSE.third-party"), HasSubstr("libarchive"));

  fs::remove_all(dir() / "my prefix");
  fs::remove_all(home());
  pip_install("--find-links dist cukiln");
  expect_a_working_prefix();

  // Unpacking checks every member against RECORD.
  shell(R"(for wheel in dist/*.whl; do "$PYTHON" -m wheel unpack "$wheel"; done)");
  const std::string version(trim(shell("ls dist/*.zip | cut -d- -f2")));
  EXPECT_THAT(cukiln({"--version"}).out, HasSubstr(version));
  EXPECT_EQ(replace_all(shell("cd dist; sha256sum --check SHA256SUMS"), version, "V"),
            R"(cukiln-V-linux-64.tar.gz: OK
cukiln-V-py3-none-manylinux_2_28_x86_64.whl: OK
cukiln-V-linux-aarch64.tar.gz: OK
cukiln-V-py3-none-manylinux_2_28_aarch64.whl: OK
cukiln-V-win-64.zip: OK
cukiln-V-py3-none-win_amd64.whl: OK
cukiln-V-py3-none-win_arm64.whl: OK
)");
  package("again", "linux-64");
  EXPECT_THAT(read("dist/SHA256SUMS"), ::testing::StartsWith(read("again/SHA256SUMS")));
}

}  // namespace
}  // namespace cukiln::testing
