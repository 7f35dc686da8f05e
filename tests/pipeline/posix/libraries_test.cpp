// The shared libraries that a bundle brings.
#include "pipeline/project.h"

namespace cukiln::testing {
namespace {

TEST(Libraries, NoneTakesThePlaceOfAnother) {
  const Sandbox box;
  box.write("x.c", "int x(void) { return X; }");
  box.write("app.c", "int x(void); int main(void) { return x(); }");
  box.write("cukiln.toml", R"toml(
[build.b]
kind = "command"
cuda = false
run = """for x in 1 2; do
  mkdir -p {build_dir}/$x && cc -shared -DX=$x x.c -o {build_dir}/$x/libx.so
  cc app.c -L{build_dir}/$x -lx -Wl,-rpath,{build_dir}/$x -o {build_dir}/app$x
done"""
outputs = { one = "app1", two = "app2" }
)toml");
  EXPECT_THAT(box.cukiln({"build"}), ExitsSaying(1, "load two different libx.so"));
}

/// Programs outside the project, each with a libstdc++ of its own: `usual` asks for no more than
/// every system has, and `newer` and `newest` for versions that none has.
class CxxRuntime : public ::testing::Test {
 protected:
  void SetUp() override {
    box_.write("../vendor/make.sh", R"(cd ../vendor
for each in usual:3.4 newer:99.1 newest:99.2; do
  name=${each%:*} && mkdir $name
  echo "int $name(void) { return 0; }" >> library.c
  echo "GLIBCXX_${each#*:} { $name; };" >> versions
  cc -shared library.c -Wl,--version-script=versions,-soname,libstdc++.so.6 -o $name/libstdc++.so.6
  echo "int $name(void); int main(void) { return $name(); }" > main.c
  cc main.c $name/libstdc++.so.6 -o $name/plain
  cc main.c $name/libstdc++.so.6 -Wl,-rpath,"$PWD/$name" -o $name/guided
done)");
    ASSERT_THAT(box_.run({"sh", "-e", "../vendor/make.sh"}), Exits(0));
  }

  void use(std::string_view first, std::string_view second) const {
    box_.write("cukiln.toml", fmt(R"toml(
[build.b]
kind = "command"
cuda = false
run = "cp ../vendor/{} {{build_dir}}/a && cp ../vendor/{} {{build_dir}}/b"
outputs = {{ a = "a", b = "b" }}
[test.t]
build = "b"
gpu = false
run = "{{a}} && {{b}}"
)toml",
                                  first, second));
  }

  /// Whose libstdc++ the bundle holds, as its folder's name.
  [[nodiscard]] std::string bundled() const {
    const platform::Outcome unpacked = box_.cukiln({"unpack", bundles_of(box_).at(0), "../open"});
    EXPECT_THAT(unpacked, Exits(0));
    const auto bytes = read_if_present(box_.dir() / "../open/lib/libstdc++.so.6");
    fs::remove_all(box_.dir() / "../open");
    for (const std::string name : {"usual", "newer", "newest"}) {
      if (bytes == box_.read("../vendor/" + name + "/libstdc++.so.6")) return name;
    }
    return bytes ? "another" : "none";
  }

  Sandbox box_;
};

TEST_F(CxxRuntime, IsLeftOutWhereTheDistributionsWillDo) {
  use("usual/guided", "usual/plain");
  ASSERT_THAT(box_.cukiln({"build"}), Exits(0));
  EXPECT_EQ(bundled(), "none");
}

TEST_F(CxxRuntime, TheNewestServesAllPrograms) {
  for (const auto& [first, second] : {std::pair{"newer", "newest"}, {"newest", "newer"}}) {
    use(fmt("{}/guided", first), fmt("{}/guided", second));
    ASSERT_THAT(box_.cukiln({"run"}), Exits(0));
    EXPECT_EQ(bundled(), "newest");
  }
}

TEST_F(CxxRuntime, OneThatOnlyTheBuildersLoaderKnowsIsBundled) {
  if (!box_.run({"unshare", "-rm", "true"}).ok()) GTEST_SKIP() << "no mount namespaces here";
  use("newest/plain", "newest/plain");
  box_.write("../vendor/register.sh", R"sh(mount -t tmpfs none /var/cache
folder=$(realpath ../vendor/newest)
if [ "$1" = beside-libc ]; then
  system=$(dirname "$(realpath "$(cc -print-file-name=libc.so.6)")")
  mount -t overlay -o "lowerdir=$folder:$system" none "$system"
  folder=$system
fi
/sbin/ldconfig -X -f /dev/null -C /var/cache/loader "$folder"
mount --bind /var/cache/loader /etc/ld.so.cache
exec "$2" build)sh");
  for (const char* where : {"own-folder", "beside-libc"}) {
    SCOPED_TRACE(where);
    fs::remove_all(box_.dir() / ".cukiln");
    const platform::Outcome built =
        box_.run({"unshare", "-rm", "sh", "-e", "../vendor/register.sh", where, executable()});
    if (built.err.starts_with("mount:")) GTEST_SKIP() << built.err;
    ASSERT_THAT(built, Exits(0));
    EXPECT_THAT(box_.cukiln({"test", bundles_of(box_).at(0)}), Exits(0));
  }
}

TEST(Libraries, ALargeOneIsPackedAgainOnlyWhenItChanges) {
  const Sandbox box;
  box.write("../vendor/x.c", "char large[5 << 20] = {1}; int x(void) { return X; }");
  const auto make_library = [&](const std::string& value) {
    return box.run({"cc", "-shared", "-DX=" + value, "../vendor/x.c", "-o", "../vendor/libx.so"});
  };
  box.write("cukiln.toml", R"toml(
[build.b]
kind = "command"
cuda = false
run = "cc app.c -L../vendor -lx -Wl,-rpath,$PWD/../vendor -o {build_dir}/app"
outputs = { app = "app" }
[test.t]
build = "b"
gpu = false
run = "{app}"
)toml");
  const auto passes_with = [&](int expected) {
    box.write("app.c", fmt("int x(void); int main(void) {{ return x() != {}; }}", expected));
    return box.cukiln({"run"}).ok();
  };
  ASSERT_TRUE(make_library("1").ok());
  EXPECT_FALSE(passes_with(2));
  EXPECT_TRUE(passes_with(1));
  const std::string kept = read_file(bundles_of(box).at(0));
  fs::remove(bundles_of(box).at(0));
  EXPECT_TRUE(passes_with(1));
  EXPECT_TRUE(read_file(bundles_of(box).at(0)) == kept);
  ASSERT_TRUE(make_library("2").ok());
  EXPECT_TRUE(passes_with(2));
}

}  // namespace
}  // namespace cukiln::testing
