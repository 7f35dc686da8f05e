#include "bundle/open.h"
#include "pipeline/project.h"

namespace cukiln::testing {
namespace {

/// Takes the cc and cmake crates from Debian's packages.
void use_local_crates(Sandbox& box) {
  box.env["CARGO_HOME"] = box.home() / "cargo";
  replace_file(box.home() / "cargo/config.toml", R"(
source.crates-io.replace-with = "debian"
source.debian.directory = "/usr/share/cargo/registry"
)");
}

std::set<std::string> images_by_test(const Sandbox& box) {
  std::set<std::string> found;
  for (const auto& [name, binary] : bundle::read_manifest(bundles_of(box).at(0)).binaries) {
    if (!name.contains("/deps/")) continue;
    for (const bundle::Image& image : binary.images) found.insert(image.arch);
  }
  return found;
}

TEST(Cargo, TheExampleFollowsItsArchsAndRunsWithNoCargo) {
  Sandbox box;
  share_toolkits(box);
  use_local_crates(box);
  box.env["CUDA_VISIBLE_DEVICES"] = "";
  copy_example("cargo", box);
  edit(box, "cukiln.toml", R"(["12.0", "12.8"])", kCuda);
  edit(box, "cukiln.toml", R"(["80", "90"])", "80");
  edit(box, "cukiln.toml", R"(rust  = "stable")", "");  // rustup might go and fetch it.
  ASSERT_THAT(box.cukiln({"run", "--here"}), ExitsSaying(0, "2 passed"));
  EXPECT_THAT(images_by_test(box), ::testing::ElementsAre("sm_80"));
  EXPECT_THAT(box.cukiln({"build"}), ExitsSaying(0, "saw no compile"));

  fs::remove_all(box.dir() / ".cukiln");
  ASSERT_THAT(box.cukiln({"build"}), Exits(0));
  EXPECT_TRUE(expand_glob(box.dir() / ".cukiln/build", "**/CompilerIdCUDA").empty())
      << "CMake's own test compiles are remembered";

  edit(box, "cukiln.toml", "archs = 80", "archs = 90");
  ASSERT_THAT(box.cukiln({"build"}), Exits(0));
  EXPECT_THAT(images_by_test(box), ::testing::ElementsAre("sm_90"));

  Sandbox other;
  other.env["PATH"] = "/nowhere";
  ship_bundle(box, other);
  EXPECT_THAT(other.cukiln({"test", "bundle.tar.zst", "--job", "host"}),
              ExitsSaying(0, "2 passed"));
}

TEST(Cargo, BuildsWithoutRunningAndKeepsCargosEnvironment) {
  Sandbox box;
  box.write("cukiln.toml",
            "[build.b]\nkind = 'cargo'\ncuda = false\n[test.t]\nbuild = 'b'\ngpu = false\n");
  box.write("Cargo.toml", R"([package]
name = "top"
version = "1.2.3"
edition = "2021"
[[test]]
name = "custom"
harness = false
[workspace]
members = ["member"]
)");
  box.write(".cargo/config.toml", R"(env.FROM_CONFIG = "yes"
build.build-dir = "shared"
target.x86_64-unknown-linux-gnu.runner = "compute-sanitizer"
)");
  box.write("src/lib.rs", R"(
#[test] fn environment() {
    let get = |name| std::env::var(name).unwrap();
    assert_eq!(get("FROM_CONFIG") + &get("CARGO_PKG_VERSION"), "yes1.2.3");
    assert_eq!(std::env::current_dir().unwrap().to_str().unwrap(), get("CARGO_MANIFEST_DIR"));
}
#[test] #[ignore] fn ignored() { panic!() }
)");
  box.write("tests/custom.rs", R"(fn main() { std::fs::write("ran", "").unwrap() })");
  box.write("member/Cargo.toml", "[package]\nname = 'member'\nversion = '0.1.0'\n");
  box.write("member/src/lib.rs",
            R"(#[test] fn kernel() { include!(concat!(env!("OUT_DIR"), "/kernel.rs")) })");
  box.write("member/kernel.cuh", "panic!()");
  box.write("member/build.rs", R"(fn main() {
    println!("cargo:rerun-if-env-changed=NVCC");
    std::fs::copy("kernel.cuh", std::env::var("OUT_DIR").unwrap() + "/kernel.rs").unwrap();
})");
  EXPECT_THAT(box.cukiln({"run"}), ExitsSaying(1, "2 passed, 1 failed, 1 skipped"));
  EXPECT_FALSE(fs::exists(box.dir() / "ran"));
  EXPECT_FALSE(fs::exists(box.dir() / "shared"));
  box.write("member/kernel.cuh", "()");
  EXPECT_THAT(box.cukiln({"run"}), ExitsSaying(0, "3 passed"));
}

TEST(Cargo, RustupInstallsTheToolchainOfTheFileOrTheTable) {
  if (!platform::find_program("rustup")) GTEST_SKIP() << "there is no rustup here";
  Sandbox box;
  const fs::path real = fs::path(trim(box.run({"rustc", "--print", "sysroot"}).out)) / "bin";
  ASSERT_THAT(box.run({"python3", source_dir() / "tests/pipeline/rust_mirror.py", box.home(), real,
                       "1.80.0", "1.81.0", "nightly-2024-08-01"}),
              Exits(0));
  box.env["RUSTUP_DIST_SERVER"] = box.env["RUSTUP_UPDATE_ROOT"] = "file://" + box.home().string();
  box.env["RUSTUP_HOME"] = box.home() / "rustup";
  box.env["RUSTUP_TOOLCHAIN"] = "beta";
  box.write("cukiln.toml", "[build.b]\nkind = 'cargo'\ncuda = false\n");
  box.write("Cargo.toml", "[package]\nname = 'top'\nversion = '0.1.0'\n");
  box.write("src/lib.rs", R"(compile_error!(concat!("by ", env!("TOOLCHAIN_UNDER_TEST")));)");
  box.write("rust-toolchain.toml", "toolchain.channel = '1.80.0'\r\n");
  EXPECT_THAT(box.cukiln({"build"}), ExitsSaying(1, "by 1.80.0"));
  box.write("rust-toolchain", "1.81.0\r\n");
  EXPECT_THAT(box.cukiln({"build"}), ExitsSaying(1, "by 1.81.0"));
  edit(box, "cukiln.toml", "false", "false\nrust = 'nightly-2024-08-01'");
  EXPECT_THAT(box.cukiln({"build"}), ExitsSaying(1, "by nightly-2024-08-01"));
  edit(box, "cukiln.toml", "08-01", "08-02");
  EXPECT_THAT(box.cukiln({"build"}), ExitsSaying(3, "installing Rust exited"));
}

}  // namespace
}  // namespace cukiln::testing
