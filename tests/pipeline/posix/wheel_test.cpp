#include "base/hash.h"
#include "build/wheel_file.h"
#include "bundle/open.h"
#include "pipeline/project.h"

namespace cukiln::testing {
namespace {

using Files = std::map<std::string, std::string>;

/// Packs with Python's zipfile, so that the reader meets another's output.
void write_wheel(const Sandbox& box, const std::string& name, int major,
                 const Files& changes = {}) {
  Files files = {
      {"ns/pkg/__init__.py", "from ns.pkg.sub import MAJOR\nfrom . import sub\n"},
      {"ns/pkg/sub.py", fmt("MAJOR = {}\n", major)},
      {"outside.so", ""},
      {"pkg.libs/libz.so.1", ""},
      {"ns/pkg/a,b.txt", std::string(300000, 'x')},
      {"pkg-1.0.dist-info/METADATA",
       fmt("Metadata-Version: 2.1\nName: pkg\nVersion: 1.0\nRequires-Dist: absent=={0}\n"
           "Requires-Dist: cupy-cuda{0}x; extra == 'test'\n\nText\n",
           major)},
      {"pkg-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"},
      {"pkg-1.0.dist-info/RECORD", ""}};
  for (const auto& [member, text] : changes) files[member] = text;
  fs::remove_all(box.dir() / "tree");
  for (const auto& [member, text] : files) box.write("tree/" + member, text);
  ASSERT_THAT(box.run({"sh", "-c", "cd tree && python3 -m zipfile -c ../$0 *", name}), Exits(0));
}

constexpr auto kTwelve = "pkg-1.0-py3-none-any.cu12.whl";
constexpr auto kThirteen = "pkg-1.0-py3-none-any.cu13.whl";

TEST(WheelMerge, InstallsWithPipAndImportsTheInstalledMajor) {
  Sandbox box;
  write_wheel(box, kTwelve, 12);
  write_wheel(box, kThirteen, 13);
  ASSERT_EQ(box.cukiln({"wheel", "merge", kTwelve, kThirteen, "-o", "out"}).out,
            "out/pkg-1.0-py3-none-any.whl\n");
  const auto merged = box.dir() / "out/pkg-1.0-py3-none-any.whl";
  box.write("check.py", R"(
import base64, csv, hashlib, sys, zipfile
wheel = zipfile.ZipFile(sys.argv[1])
rows = {row[0]: row[1:] for row in csv.reader(wheel.read("pkg-1.0.dist-info/RECORD").decode().splitlines())}
assert sorted(rows) == sorted(wheel.namelist())
for name in wheel.namelist()[:-1]:
    digest = base64.urlsafe_b64encode(hashlib.sha256(wheel.read(name)).digest()).rstrip(b"=")
    assert rows[name] == ["sha256=" + digest.decode(), str(len(wheel.read(name)))], name
)");
  EXPECT_THAT(box.run({"python3", "check.py", merged}), Exits(0));
  EXPECT_THAT(build::WheelFile(merged).metadata,
              HasSubstr("absent==12 ; extra == \"cu12\"\nProvides-Extra: test-cu12\n"
                        "Requires-Dist: cupy-cuda12x; extra == 'test-cu12'\n\nText"));
  for (const char* name : {"pkg.libs/libz.so.1", "ns/pkg.libs/libz.so.1"}) {
    EXPECT_TRUE(build::WheelFile(merged).files.contains(name)) << name;
  }
  ASSERT_THAT(
      box.run({"python3", "-m", "pip", "install", "--no-index", "--target", "site", merged}),
      Exits(0));

  box.env["PYTHONPATH"] = "site";
  const Strings import = {"python3", "-B", "-c",
                          "import ns.pkg as p; print(p.MAJOR, p.sub.__name__)"};
  for (const int major : {12, 13}) {
    box.write("site/cuda/bindings/__init__.py", fmt("__version__ = '{}.1.0'", major));
    EXPECT_EQ(box.run(import).out, fmt("{} ns.pkg.sub\n", major));
  }
  box.write("site/cuda/bindings/__init__.py", "__version__ = '11.8.0'");
  EXPECT_THAT(box.run(import), ExitsSaying(1, "ImportError: ns.pkg is built for CUDA [12, 13]"));
  box.write("site/cuda/bindings/__init__.py", "import broken_dependency");
  EXPECT_THAT(box.run(import), ExitsSaying(1, "broken_dependency"));
}

TEST(WheelMerge, RefusesWheelsThatDoNotBelongTogether) {
  const Sandbox box;
  write_wheel(box, kTwelve, 12, {{"top.py", "1"}});
  const std::pair<Files, const char*> cases[] = {
      {{{"pkg-1.0.dist-info/METADATA", "Name: other\nVersion: 1.0\n"}}, "differ in name"},
      {{{"pkg-1.0.dist-info/METADATA", "Name: pkg\nVersion: 1.1\n"}}, "differ in version"},
      {{{"pkg-1.0.dist-info/WHEEL", "Tag: cp312-cp312-win_amd64\n"}}, "differ in tags"},
      {{{"top.py", "2"}}, "`top.py` differs"},
      {{{"pkg-1.0.dist-info/RECORD",
         "\"ns/pkg/a,b.txt\"," + build::record_hash(sha256("")) + ",0\n"}},
       "not what its RECORD says"}};
  const Strings merge = {"wheel", "merge", kTwelve, kThirteen, "-o", "out"};
  for (const auto& [changes, text] : cases) {
    write_wheel(box, kThirteen, 13, changes);
    EXPECT_THAT(box.cukiln(merge), ExitsSaying(1, text));
  }
  for (const char* name : {"../x", "..\\x", "C:/x", "/x", "top.py"}) {
    fs::copy_file(box.dir() / kTwelve, box.dir() / kThirteen, fs::copy_options::overwrite_existing);
    box.run({"python3", "-c",
             "import sys, zipfile; zipfile.ZipFile(sys.argv[1], 'a').writestr(sys.argv[2], '')",
             kThirteen, name});
    EXPECT_THAT(box.cukiln(merge), ExitsSaying(1, "is not a valid wheel")) << name;
  }
  box.write(kThirteen, box.read(kTwelve).substr(100));
  EXPECT_THAT(box.cukiln(merge), ExitsSaying(1, "damaged"));
  EXPECT_THAT(box.cukiln({"wheel", "merge", kTwelve, kTwelve, "-o", "out"}),
              ExitsSaying(1, "both for CUDA 12"));
  EXPECT_THAT(box.cukiln({"wheel", "merge", kTwelve, "-o", "out"}), ExitsSaying(2, "at least two"));
  EXPECT_TRUE(expand_glob(box.dir(), "out/*").empty());
}

TEST(Wheels, OneWithALargeLibraryIsBundledWithCubinsForSeveralGpus) {
  Sandbox box;
  share_toolkits(box);
  box.write("k.ptx", ".version 8.0\n.target sm_80\n.address_size 64\n.entry k() { ret; }\n");
  box.write("make.py", R"(
import sys, zipfile
with zipfile.ZipFile(sys.argv[1], "w", zipfile.ZIP_DEFLATED, compresslevel=1) as wheel:
    wheel.writestr("k/large.so", bytes(65 << 20))
    wheel.writestr("k-1.dist-info/METADATA", "Name: k")
    wheel.writestr("k-1.dist-info/WHEEL", "")
)");
  box.write("cukiln.toml", R"toml(
[build.k]
kind = "command"
run = """python3 make.py {build_dir}/k-1-py3-none-any.whl
for arch in 80 90; do ptxas -arch=sm_$arch k.ptx -o {build_dir}/$arch.cubin; done"""
outputs = { wheel = "*.whl", old = "80.cubin", new = "90.cubin" }
[test.t]
build = "k"
gpu = "h100"
run = "true"
[runner.h100]
gpu = "sm_90"
)toml");
  EXPECT_THAT(box.cukiln({"build"}), Exits(0));
}

TEST(Wheels, TheExampleMergesTwoMajorsAndTakesOneFromAnEarlierRun) {
  Sandbox box;
  share_toolkits(box, {kCuda, "13.2"});
  copy_example("wheels", box);
  edit(box, "cukiln.toml", R"(["3.12", "3.14t"])", "'3.14t'");
  edit(box, "cukiln.toml", R"(python = "3.12")", "python = '3.14t'");
  edit(box, "cukiln.toml", R"(["80", "90"])", "90");
  box.write("cukiln.toml",
            box.read("cukiln.toml").substr(0, box.read("cukiln.toml").find("[test.gpu]")));
  ASSERT_THAT(box.cukiln({"run"}), ExitsSaying(0, "4 passed"));
  EXPECT_THAT(box.cukiln({"gate"}), Exits(0));

  fs::copy(box.dir() / ".cukiln/bundles", box.dir() / "previous");
  edit(box, "cukiln.toml", "sdist = true", "prebuilt = { 12 = 'previous/*.tar.zst' }");
  EXPECT_THAT(box.cukiln({"build", "*bindings*12.8*"}), ExitsSaying(0, "taken from previous/"));
  fs::remove_all(box.dir() / "previous");
  EXPECT_THAT(box.cukiln({"build", "*bindings*12.8*"}), ExitsSaying(1, "names 0 bundles"));
}

TEST(Wheels, ABuildRequirementIsTheWheelJustBuiltEvenIfANewerIsOnOffer) {
  Sandbox box;
  box.write("cukiln.toml", R"(
[matrix]
cuda = false
[build.six]
kind = "wheel"
dir = "my six"
twine = false
[build.user]
kind = "wheel"
dir = "user"
needs = "six"
sdist = true
twine = false
)");
  box.write("my six/setup.py",
            "__import__('setuptools').setup(name='six', version='0.0.1', py_modules=['six'])");
  box.write("my six/six.py", "OURS = True");
  box.write("user/pyproject.toml",
            "[build-system]\nrequires = ['setuptools', 'six']\nbuild-backend = "
            "'setuptools.build_meta'\n");
  box.write("user/version.txt", "1.0");
  box.write("user/setup.py",
            "import setuptools, six\nassert six.OURS\n"
            "setuptools.setup(name='user', version=open('version.txt').read(), py_modules=[])");
  EXPECT_THAT(box.cukiln({"build"}), ExitsSaying(1, "installing the sdist"));
  box.write("user/MANIFEST.in", "include version.txt");
  EXPECT_THAT(box.cukiln({"build"}), Exits(0));
}

TEST(Wheels, NoCellGetsWhatTheBackEndMadeForAnother) {
  Sandbox box;
  offer_cmake(box);
  box.write("cukiln.toml", R"(
[build.k]
kind = "wheel"
cuda = false
twine = false
requirements = "scikit-build==0.18.1"
axes = { cell = ["one", "two"] }
env = { CELL = "{cell}" }
)");
  box.write("setup.py", R"(import os, skbuild
module = os.environ["CELL"]
skbuild.setup(name="k", version="1", py_modules=[module])
)");
  box.write("one.py", "");
  box.write("two.py", "");
  box.write("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.20)
project(k NONE)
set(CELL $ENV{CELL} CACHE STRING "")
install(FILES CMakeLists.txt DESTINATION . RENAME ${CELL}.txt)
)");
  ASSERT_THAT(box.cukiln({"build"}), Exits(0));
  for (const auto& [cell, other] : {std::pair{"one", "two"}, {"two", "one"}}) {
    const fs::path wheel = expand_glob(box.dir(), fmt(".cukiln/wheels/*{}*/*.whl", cell)).at(0);
    const std::string names =
        join(std::ranges::to<Strings>(build::WheelFile(wheel).files | std::views::keys), " ");
    EXPECT_THAT(names, AllOf(HasSubstr(fmt("{}.txt", cell)), Not(HasSubstr(other))));
  }
}

TEST(Wheels, ScikitBuildCoreCompilesNothingInACleanCheckout) {
  Sandbox box;
  share_toolkits(box);
  offer_cmake(box);
  box.write("a é/cukiln.toml",
            "[build.k]\nkind = 'wheel'\narchs = '80-real'\ntwine = false\n"
            "requirements = 'scikit-build-core'\n");
  box.write("a é/pyproject.toml",
            "build-system = { requires = [], build-backend = 'scikit_build_core.build' }\n"
            "project = { name = 'k', version = '1' }\n");
  box.write("a é/CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.20)\nproject(k NONE)\nenable_language(CUDA)\n"
            "add_library(k SHARED k.cu)\ninstall(TARGETS k DESTINATION k)\n");
  box.write("a é/k.cu", "__global__ void k(int* p) { *p = 1; }\n");
  const Strings build = {"-C", "a é", "build"};
  const auto test_compiles = [&] {
    return expand_glob(box.dir(), "*/.cukiln/build/**/CompilerIdCUDA");
  };
  ASSERT_THAT(box.cukiln(build), ExitsSaying(0, "0 of 1 compile cached"));
  EXPECT_EQ(test_compiles().size(), 1U);
  fs::remove_all(box.dir() / "a é/.cukiln");
  ASSERT_THAT(box.cukiln(build), ExitsSaying(0, "1 of 1 compile cached"));
  EXPECT_EQ(test_compiles().size(), 0U);
  const fs::path wheel = expand_glob(box.dir(), "*/.cukiln/wheels/*/*.whl").at(0);
  EXPECT_THAT(box.cukiln({"inspect", wheel, "--gpu", "sm_80"}), Exits(0));
}

// No container engine runs in CI, so a script stands in for Docker. cibuildwheel is the real one.
TEST(StandIns, CibuildwheelAndContainersGetTheirArguments) {
  Sandbox box;
  share_toolkits(box);
  platform::prepend_path(box.env, "PATH", box.dir() / "bin");
  box.write("pyproject.toml", "project = { name = 'pkg', version = '1' }\n");
  box.write_script("bin/docker", R"(#!/bin/sh
[ "${1#--}" = version ] && exec echo '{"Client": {"ApiVersion": "1.50"}, "Server": {"ApiVersion": "1.50"}}'
echo "docker $*" >&2; exit 125
)");
  box.write("cukiln.toml", R"(
[build.pkg]
kind = "wheel"
python = "3.14t"
builder = "cibuildwheel"
twine = false
[test.t]
run = "true"
gpu = "box"
[runner.box]
container = { image = "an/image:1", options = "--cap-add=SYS_ADMIN --ipc host" }
)");
  const platform::Outcome outcome = box.cukiln({"run"});
  EXPECT_THAT(outcome, ExitsSaying(1, "cp314t-manylinux_x86_64"));
  EXPECT_THAT(outcome.err, ::testing::ContainsRegex(
                               fmt("docker create .*:/usr/local/bin/nvcc .*--volume={0}:{0} ",
                                   box.home().string())));
  EXPECT_THAT(outcome.err,
              ::testing::ContainsRegex(
                  "--gpus all --cap-add=SYS_ADMIN --ipc host .* an/image:1 /cukiln/cukiln test"));
}

TEST(Examples, EachMakesAWorkflowWithinAFifthOfItsOriginalsLines) {
  const std::pair<const char*, std::size_t> limits[] = {
      {"cargo", 30}, {"plugin", 41}, {"profilers", 30}, {"wheels", 460}};
  for (const auto& [name, limit] : limits) {
    const Sandbox box;
    copy_example(name, box);
    EXPECT_LE(lines(box.read("cukiln.toml")).size(), limit) << name;
    ASSERT_THAT(box.run({"git", "init", "-q"}), Exits(0));
    EXPECT_THAT(box.cukiln({"github"}), Exits(0)) << name;
  }
}

TEST(Examples, ThePluginLoadsBesideItsWheelAndCarriesItsRequirements) {
  Sandbox box;
  share_toolkits(box);
  copy_example("plugin", box);
  ASSERT_THAT(box.cukiln({"build"}), ExitsSaying(0, "compiles cached"));
  const bundle::Manifest manifest = bundle::read_manifest(bundles_of(box).at(0));
  EXPECT_THAT(manifest.files,
              ::testing::Contains(::testing::Key(HasSubstr("/parameterized-0.9.0"))));
  EXPECT_THAT(box.cukiln({"test", bundles_of(box).at(0), "--job", "host"}),
              ExitsSaying(0, "2 passed"));
  EXPECT_THAT(box.cukiln({"gate"}), ExitsSaying(3, "2 passed, 1 not run"))
      << "packing pinned a tool";
}

TEST(Examples, TheProfiledSuiteIsCheckedAndBundled) {
  Sandbox box;
  box.env["CUDA_VISIBLE_DEVICES"] = "";
  copy_example("profilers", box);
  EXPECT_THAT(box.cukiln({"run", "--here"}),
              ExitsSaying(0, "2 passed, 5 left for another machine"));
}

}  // namespace
}  // namespace cukiln::testing
